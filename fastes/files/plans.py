# SHIM
from fastes.files.futures_and_events import read_events as read_events  # noqa
from fastes.files.futures_and_events import read_future as read_future  # noqa
from fastes.files.request import TextFormat as Spelling  # noqa
