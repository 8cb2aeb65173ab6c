"""Telling whether files have changed: quickly by their stamps, and lastingly by their content."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from workbench.live_files import opened

Stamp = tuple[tuple[str, int, int, int], ...]

_CLOCK_TICK = 0.016  # seconds; two writes this close may give a file the same time


def stamp_of(files: Iterable[Path]) -> Stamp:
    """A file that is empty or absent counts for nothing, as a database's log comes and goes."""
    found = []
    for file in files:
        with suppress(OSError):
            if (stat := file.stat()).st_size:
                found.append((str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    # Wait for the clock to move on from the last write, or the next one could leave the stamp as it is.
    age = min((abs(time.time() - written / 1e9) for _, _, written, _ in found), default=_CLOCK_TICK)
    if age < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)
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
