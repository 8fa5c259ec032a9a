"""Limits that keep a small file from taking all the memory."""

MIB = 2**20
ANY_BYTES, ANY_CELLS = 256 * MIB, 10_000_000  # Up to these sizes, nothing is refused.
GROWTH = 100  # Beyond them, how many times larger than in the file a table may be.


def most_bytes(packed: int) -> int:
    return max(ANY_BYTES, GROWTH * packed)


def check_unpacked(source: object, packed: int, unpacked: int, advice: str) -> None:
    if unpacked > most_bytes(packed):
        raise ValueError(
            f"{source} unpacks to more than {most_bytes(packed) // MIB:,} MiB. The limit is {ANY_BYTES // MIB} MiB, "
            f"or {GROWTH} times the file's size if that is more. {advice}"
        )


def fits(rows: int, columns: int, cells: int) -> bool:
    """A table is held as a rectangle, however few `cells` of it the file has."""
    return rows * columns <= max(ANY_CELLS, GROWTH * cells)


def check_area(culprit: str, rows: int, columns: int, cells: int) -> None:
    if not fits(rows, columns, cells):
        raise ValueError(
            f"{culprit} stretches the table to {rows:,} rows by {columns:,} columns, nearly all empty. The limit is "
            f"{ANY_CELLS:,} cells, or {GROWTH} times those in use if that is more. Delete what lies outside the table."
        )
