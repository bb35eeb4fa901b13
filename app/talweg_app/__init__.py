"""Talweg's window and command line."""
