"""Looks into what a network makes of photos and of text."""
