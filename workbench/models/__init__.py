"""Language models behind one small protocol: local, OpenAI-compatible, cached and recorded."""

from workbench.models.loading import DEFAULT_MODEL, SMALL_MODEL, default_model_name, download_needed, load_model
from workbench.models.protocol import Model, Reply, Request, Token, ToolCall, Watch

__all__ = [
    "DEFAULT_MODEL",
    "SMALL_MODEL",
    "Model",
    "Reply",
    "Request",
    "Token",
    "ToolCall",
    "Watch",
    "default_model_name",
    "download_needed",
    "load_model",
]
