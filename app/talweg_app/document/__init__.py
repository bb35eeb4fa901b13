"""The open project and its undo stack: the one owner of state. It lives on the GUI thread."""

from talweg_app.document.document import Document
from talweg_app.document.moment import Moment

__all__ = ["Document", "Moment"]
