"""The tables of each kind of experiment: a view gives the figures of one row."""
