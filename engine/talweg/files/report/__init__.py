"""A model's report: one HTML file that needs nothing beside it, and no display to be made."""

from talweg.files.report.page import save_report, summary_html

__all__ = ["save_report", "summary_html"]
