"""Choosing demonstrations."""
