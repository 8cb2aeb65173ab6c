"""Models that run in this process. Only `model.py` may be imported without loading torch."""
