"""Typed columns -> arrays, by encodings that are learned from the training rows."""
