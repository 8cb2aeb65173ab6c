"""One progress bar for a long step of loading a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from workbench.models.protocol import Watch

_MARKS = 10


@contextmanager
def progress_bar(title: str, total: int, watch: Watch) -> Iterator[Callable[[float], None]]:
    """A function that counts bytes as done, and raises at Stop.

    The bar is drawn where notices are printed. A caller who takes them, as a widget does, gets one for each tenth.
    """
    is_printed = watch.on_notice is Watch().on_notice
    done, shown = 0.0, -1

    def advance(size: float) -> None:
        nonlocal done, shown
        watch.raise_if_stopped()
        bar.update(size)
        done += size
        marks = int(_MARKS * min(done / total, 1))
        if not is_printed and marks > shown:
            shown = marks
            watch.on_notice(f"{title}: {'█' * marks:░<{_MARKS}} {marks / _MARKS:.0%}")

    with tqdm(desc=title, total=total, unit="B", unit_scale=True, disable=not is_printed) as bar:
        advance(0)
        yield advance
