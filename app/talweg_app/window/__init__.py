"""The main window and the parts that belong to it alone."""
