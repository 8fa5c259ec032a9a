"""Choose the kind of report by the file's name. Each kind's code loads when it is first asked for."""

import os
from collections.abc import Callable

from fastes.base.arguments import FilePath
from fastes.base.errors import import_extra
from fastes.report.briefing import Briefing


def writer_for(path: FilePath) -> Callable[[Briefing, FilePath], None]:
    """The function that writes this report. Call it before long work: it raises for a bad name or a missing library."""
    name = os.fspath(path).lower()
    if name.endswith((".html", ".htm")):
        import_extra("jinja2", "report", "The HTML report")
        from fastes.report import page

        return page.write_page
    if name.endswith(".xlsx"):
        import_extra("xlsxwriter", "excel", "A workbook")
        from fastes.report import workbook

        return workbook.write_workbook
    raise ValueError(f"The name {path} does not tell a report's format. End it with .html or .xlsx.")
