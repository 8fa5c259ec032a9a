"""The planner's workbook: a forecast with its periods across, its totals and its exceptions."""

from fastes.report.workbook.contents import write_workbook

__all__ = ["write_workbook"]
