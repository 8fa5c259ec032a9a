"""The HTML report: one file that needs no network. Its template, style and scripts are in `assets`."""

from fastes.report.page.document import write_page

__all__ = ["write_page"]
