import pytest

from fastes.files.reading import read


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return read(tmp_path / "a.csv", **options)

    return load
