import pytest
from parts import PART_ROWS

from fastes.partitioned import pieces


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "PART_ROWS", PART_ROWS)
