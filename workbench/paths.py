"""Where the workbench reads what it ships and keeps what it makes."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent


def home() -> Path:
    """The folder for caches, downloads and runs: `WORKBENCH_HOME`, or the user's data folder. It may not exist yet."""
    return Path(os.environ.get("WORKBENCH_HOME") or platformdirs.user_data_dir("text2sql-workbench")).expanduser()


def shipped(name: str) -> Path:
    """The `data` or `notebooks` folder: inside the package when installed from a wheel, beside it in a checkout."""
    in_wheel = _PACKAGE / "_shipped" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name
