"""From one cell to its value: a number, a date, a label or a gap.

The Python exports carry these very definitions, so they import only NumPy, the standard library
and each other, and no two share a name.
"""
