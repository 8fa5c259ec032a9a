"""Write a table as CSV, TSV, Parquet or Excel, whole or not at all, and read a saved parameter table back."""

import codecs
import errno
import gzip
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.errors import worded
from fastes.base.extras import extra

from .cells import as_text
from .excel import write_xlsx
from .printing import FORMULA, Printout
from .sources import open_sheets

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
NUMERIC = ("alpha", "beta", "gamma", "phi", "period")
GZIP_LEVEL = 6  # The gzip program's own. Python's 9 takes longer for next to nothing.
REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, or write to another disk."),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        "Check that you may change it and its folder, and that no other program has it open.",
    ),
}


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces `path` only if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A device or pipe must be written to, never replaced.
            return
        real = Path(os.path.realpath(target))
        if real.exists() and not os.access(real, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # Beside its destination it gets that folder's permissions. On Windows it would keep a temporary folder's.
        draft = real.with_name(f".fastes-{secrets.token_hex(8)}{target.suffix}")
        try:
            draft.touch(0o600 if real.is_file() else 0o666, exist_ok=False)
            yield draft
            if real.is_file():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = REMEDIES.get(error.errno or 0, "Check the name, and that its folder exists.")
        raise ValueError(f"{path} cannot be written: {reason}. {remedy}") from error


def check_format(path: FilePath) -> str:
    """The suffix that decides the format. Call it before long work: it raises if `write` could not honour it."""
    suffix = next((suffix for suffix in SUFFIXES if os.fspath(path).lower().endswith(suffix)), None)
    if suffix is None:
        raise ValueError(f"The name {path} does not tell a format. End it with one of {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        extra("xlsxwriter", "excel", "A workbook")
    return suffix


def write(table: pd.DataFrame, path: FilePath | TextIO) -> None:
    """Save a table, without its index, in the format that the name's suffix tells. A text stream gets CSV."""
    if not isinstance(path, str | os.PathLike):
        path.writelines(lines.decode() for lines in Printout(table, ",", "\n"))
        return
    suffix = check_format(path)
    with atomic(path) as draft, draft.open("wb") as stream:
        if suffix == ".parquet":
            table.to_parquet(stream, index=False)
        elif suffix == ".xlsx":
            write_xlsx(table, stream)
        else:
            printout = Printout(table, "\t" if "tsv" in suffix else ",", os.linesep)
            # A gzip file holds its own name, which must not be the draft's.
            with gzip.GzipFile(path, "wb", GZIP_LEVEL, stream) if suffix.endswith(".gz") else stream as packed:
                packed.write(b"" if printout.is_ascii else codecs.BOM_UTF8)  # Excel garbles accents without the mark.
                packed.writelines(printout)


def read_saved(path: FilePath) -> pd.DataFrame:
    """Read a parameter table: alpha, beta, gamma, phi and period as floats, the rest as text ("" where empty)."""
    sheet = next(iter(open_sheets(path, "utf-8").values()))()
    cells = pd.concat([sheet.head[:1], sheet.rows(1).astype(object)]).map(as_text)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        source = "Standard input" if path == "-" else path
        example = worded("a saved search.best", command="one from fastes search")
        raise ValueError(f"{source} is empty. Give a table of parameters, such as {example}.")
    # One bare formula shows that `write` did not make this file, so its apostrophes belong to the text.
    formulas = {text for text in pd.unique(cells.to_numpy().ravel()) if FORMULA.match(text)}
    if sheet.delimiter and all(text[0] == "'" or re.fullmatch(r"-(inf|[\d.,eE+-]+)", text) for text in formulas):
        cells = cells.map(lambda text: text.removeprefix("'") if text in formulas else text)
    table = cells[1:].set_axis(cells.iloc[0].tolist(), axis=1)
    table = table.loc[:, (table.columns != "") & ~table.columns.duplicated()]  # to_csv leaves its index unnamed.
    numbers = {name: _floats(table[name], f"{path}, column {name!r}") for name in NUMERIC if name in table}
    return table.assign(**numbers).reset_index(drop=True)


def _floats(column: pd.Series, where: str) -> np.ndarray:
    try:
        return np.array([float(text.strip().replace(",", ".") or "nan") for text in column])
    except ValueError as error:
        raise ValueError(f"{where}: {error}. Put a number there, or leave the cell empty.") from error
