"""Data sets, examples and icons that ship with Talweg."""
