"""Looking at a file that may be a database in use.

On POSIX, to close a file is to drop every lock that the process holds on it, those of the user's own connections too.
Another program may then write at the same time, and committed rows are lost. So such a file is opened by its engine, or
by a child process, and by nothing else.
"""

import errno
import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

_BLOCK_BYTES = 512  # the size of a database is a multiple of this
_SIDE_FILE = re.compile(r"(.+)(-wal|-shm|-journal|\.wal)")


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """A file's bytes, read in a way that leaves its locks alone."""
    may_be_locked = path.stat().st_size % _BLOCK_BYTES == 0 or _SIDE_FILE.fullmatch(path.name)
    if sys.platform == "win32" or not may_be_locked:
        with path.open("rb") as file:
            yield file
        return
    command: list[str | Path] = [shutil.which("cat") or "/bin/cat", path.absolute()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        content = cast(io.BufferedReader, child.stdout)
        yield content
        if content.peek():
            child.kill()
        elif child.wait():
            cause = child.communicate()[1].decode(errors="replace").rpartition(": ")[2].strip()
            raise OSError(errno.EIO, cause or "The reading was interrupted")


def start_of(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    with opened(path) as file:
        return file.read(100)


def database_format(path: Path) -> str | None:
    """By its content, a file is "sqlite", "duckdb" or neither."""
    start = start_of(path) if path.is_file() else b""
    return "sqlite" if start.startswith(b"SQLite format 3\0") else "duckdb" if start[8:12] == b"DUCK" else None


def owner_of(path: Path) -> Path | None:
    """The database of which this is the log, or another side file."""
    named = _SIDE_FILE.fullmatch(path.name)
    return path.with_name(named[1]) if named and database_format(path.with_name(named[1])) else None


def is_database(path: Path) -> bool:
    """Ask this before opening a path that the user gave. A side file counts as its database."""
    return bool(owner_of(path) or database_format(path))


def is_open_for_writing(path: Path) -> bool:
    """In this process, whose own locks never stand in its way."""
    return any(is_writable for _, is_writable in _descriptors(path))


def restore_read_lock(path: Path) -> None:
    """After an engine has closed the file, give this process's other readers their lock again."""
    if sys.platform != "win32":
        import fcntl

        for descriptor, is_writable in _descriptors(path):
            if not is_writable:
                with suppress(OSError):
                    fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _descriptors(path: Path) -> Iterator[tuple[int, bool]]:
    """Those that this process has on a file, each with whether it can write."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            stat = path.stat()
            for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
                with suppress(OSError):  # closed since it was listed
                    if os.path.samestat(os.fstat(descriptor), stat):
                        yield descriptor, fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
