"""The source that the Python exports are copied from. Talweg itself never imports it.

An export takes one of the `with_` modules, and each definition that this comes to need from the
other modules here, from `data/parsing/` and from `formulas/helpers.py`. So no two share a name.
"""
