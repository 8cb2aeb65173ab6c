"""Trying a server again. Unlike the client's own retries, these hear Stop, and all calls share a rate limit's pause."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from workbench.models.protocol import Watch

T = TypeVar("T")

# Seconds before each retry, where the server names none. Most faults are one request's, so the first is prompt.
AFTER_A_FAULT = (0.05, 0.2, 0.8, 3.0)
AFTER_A_RATE_LIMIT = (1.0, 4.0, 15.0, 40.0)
LONGEST_PAUSE = 120.0


class Retrier:
    def __init__(self) -> None:
        self._quiet_until = 0.0

    def call(self, send: Callable[[], T], watch: Watch) -> T:
        import openai

        retries, pause = 0, 0.0
        while True:
            watch.stop.wait(max(pause, self._quiet_until - time.monotonic()))
            watch.raise_if_stopped()
            try:
                return send()
            except (openai.APIConnectionError, openai.APIStatusError) as error:
                status = getattr(error, "status_code", 500)
                is_passing = (status in (408, 409, 429) or status >= 500) and error.code != "insufficient_quota"
                if not is_passing or retries == len(AFTER_A_FAULT):
                    raise
                usual = (AFTER_A_RATE_LIMIT if status == 429 else AFTER_A_FAULT)[retries]
                # Spread out, so that calls which failed together do not return together.
                retries, pause = retries + 1, (_named_pause(error) or usual) * random.uniform(1, 1.2)
                if status == 429:
                    self._quiet_until = max(self._quiet_until, time.monotonic() + pause)


def _named_pause(error: Any) -> float | None:
    headers = error.response.headers if hasattr(error, "response") else {}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) > 0:
                return min(seconds, LONGEST_PAUSE)
    return None
