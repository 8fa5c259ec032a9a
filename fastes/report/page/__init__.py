"""The HTML report: one file that needs no network. Its template, style and scripts are in `assets`."""

from fastes.report.page.document import require_libraries, write_page

__all__ = ["require_libraries", "write_page"]
