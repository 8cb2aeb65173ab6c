"""One run looked into: its cases, labels, corrected golds and stages."""
