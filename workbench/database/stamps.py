"""Telling whether files have changed: quickly by their stamps, and lastingly by their content."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from workbench.live_files import opened

Stamp = tuple[tuple[str, int, int, int], ...]


def stamp_of(files: Iterable[Path]) -> Stamp:
    """A file that is empty or absent counts for nothing, as a database's log comes and goes."""
    found = []
    for file in files:
        with suppress(OSError):
            if (stat := file.stat()).st_size:
                found.append((str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return tuple(found)


@lru_cache(maxsize=1024)
def digest_of(stamp: Stamp) -> bytes:
    digests = []
    for file in (Path(name) for name, *_ in stamp):
        try:
            with opened(file) as content:
                digests.append(hashlib.file_digest(content, "sha256").digest())
        except OSError:
            if file.exists():  # a log may have gone since it was stamped
                raise
    return b"".join(digests) or hashlib.sha256().digest()
