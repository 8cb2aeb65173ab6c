"""The error inspector: for any wrong query, why it is wrong, and the proof."""

from workbench.widgets.inspector.widget import Inspector

__all__ = ["Inspector"]
