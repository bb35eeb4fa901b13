"""Files as people save them -> cells -> typed columns. Imported on first need."""
