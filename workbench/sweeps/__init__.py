"""Combinations of settings, their estimates and their tables."""
