"""What the window opens and writes: projects, tables, exports and unsaved work."""
