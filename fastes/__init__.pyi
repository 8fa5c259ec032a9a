from .files.reading import read as read
