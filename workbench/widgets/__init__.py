"""Views. Every action calls a function from the other packages."""
