# SHIM
from fastes.files.futures_and_events import read_events as read_events
from fastes.files.futures_and_events import read_future as read_future
from fastes.files.request import TextFormat as Spelling  # noqa
