"""One panel a file. Each draws the moment that it is given."""
