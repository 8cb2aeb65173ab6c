"""Where the workbench reads what it ships and keeps what it makes, and how it writes and reads its files."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from workbench.errors import InputError, StoreError
from workbench.live_files import is_database

if TYPE_CHECKING:
    from filelock import FileLock

_PACKAGE = Path(__file__).resolve().parent


def home() -> Path:
    """The folder for caches, downloads and runs: `WORKBENCH_HOME`, or the user's data folder. It may not exist yet."""
    return Path(os.environ.get("WORKBENCH_HOME") or platformdirs.user_data_dir("text2sql-workbench")).expanduser()


def shipped(name: str) -> Path:
    """The `data` or `notebooks` folder: inside the package when installed from a wheel, beside it in a checkout."""
    in_wheel = _PACKAGE / "_shipped" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8, whole or not at all. A slip in the name must not cost the user a database."""
    path = Path(path).expanduser()
    try:
        if is_database(path):
            raise InputError(f"{path} is a database, and will not be overwritten.")
        with replacing(path) as unfinished:
            unfinished.write_text(text, encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """The one way to write a file: gives a path to fill, which takes the place of `path` only when it is complete."""
    if path.exists() and not path.is_file():  # a pipe or a device has no content to lose
        yield path
        return
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield unfinished
        with unfinished.open("rb+") as file:
            os.fsync(file.fileno())  # a full disk may not tell before this
        if path.exists():
            shutil.copymode(path, unfinished)
        unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()


def check_version(path: Path, found: int, readable: int) -> None:
    if found > readable:
        raise StoreError(
            f"{path} has format {found}, from a newer workbench; this one reads up to {readable}. "
            "Upgrade to read it. The file was left as it is."
        )


@contextmanager
def reading(path: Path, what: str, readable: int, marker: str | None = None) -> Iterator[dict[str, Any]]:
    """Gives the content of one of our JSON files. A fault met while the block takes it apart is reported as damage.

    `what` names such a file in messages, and `marker` is what its `format` field must hold.
    """
    try:
        if is_database(path):  # closing it would drop the locks that this process holds on it
            raise StoreError(f"{path} is a database, and not {what}.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.") from None
    if marker and not re.search(rf'"format":\s*"{marker}"', text):
        raise StoreError(f"{path} is not {what}.")
    try:
        content = json.loads(text)
        check_version(path, content["version"], readable)
        yield content
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise StoreError(f"{path} is damaged, and cannot be read as {what} ({error!r}).") from None


def lock(name: str) -> "FileLock":
    """A lock between processes. The system frees that of one which is killed."""
    from filelock import FileLock

    path = home() / "locks" / f"{name}.lock"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        raise StoreError(
            f"The workbench's folder {home()} cannot be written: {error.strerror}. Set WORKBENCH_HOME to one that can."
        ) from None
    return FileLock(path)
