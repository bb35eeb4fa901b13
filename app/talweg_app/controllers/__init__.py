"""What the user can set going. Each starts background work, and edits the document with it."""
