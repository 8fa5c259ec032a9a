"""The planner's workbook. From the top: `contents`; `across`; `tables`; `periods` and `styles`."""

from fastes.report.workbook.contents import write_workbook

__all__ = ["write_workbook"]
