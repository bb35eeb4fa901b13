"""The actions that the user can start. Each runs background work, and edits the document."""
