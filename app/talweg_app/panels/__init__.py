"""The panels. Each draws the moment that it is given."""
