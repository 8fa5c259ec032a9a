import pytest
from parts import PART_ROWS

from fastes.partitioned import pieces


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "ROWS", PART_ROWS)
