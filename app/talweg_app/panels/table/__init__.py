"""The table as it was read, and what each column does."""

from talweg_app.panels.table.panel import TablePanel

__all__ = ["TablePanel"]
