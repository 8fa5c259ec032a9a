"""The kinds of report, by the file's name. Each one's code loads when it is first asked for."""

import os
from collections.abc import Callable

from fastes.base.arguments import FilePath
from fastes.base.extras import extra


def writer_for(path: FilePath) -> Callable[..., None]:
    """Call it before long work: it raises if the name tells no kind of report, or a library is missing."""
    name = os.fspath(path).lower()
    if name.endswith((".html", ".htm")):
        from fastes.report import page

        page.require_libraries()
        return page.write_page
    if name.endswith(".xlsx"):
        extra("xlsxwriter", "excel", "A workbook")
        from fastes.report import workbook

        return workbook.write_workbook
    raise ValueError(f"The name {path} does not tell a report's format. End it with .html or .xlsx.")
