"""Formulas as trees of terms: parsing them, differentiating them and running them."""
