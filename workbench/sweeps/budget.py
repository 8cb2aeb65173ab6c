"""A token budget and rate limits, which all the workers of a sweep share.

An example books what examples have cost so far before it starts, and the booking is put right when it ends.
"""

import threading
import time
from collections.abc import Callable

from workbench.arguments import Positive, checked
from workbench.errors import Stopped
from workbench.methods.trace import Call
from workbench.models import Watch
from workbench.runs.result import Result

CHARACTERS_PER_TOKEN = 3.3


class Budget:
    def __init__(
        self, token_budget: int | None, calls_per_minute: float | None, tokens_per_minute: float | None
    ) -> None:
        checked("token_budget", token_budget, Positive | None)
        checked("calls_per_minute", calls_per_minute, Positive | None)
        checked("tokens_per_minute", tokens_per_minute, Positive | None)
        self._budget = token_budget
        self._rates = (calls_per_minute, tokens_per_minute)
        self._free_from = [0.0, 0.0]  # for each rate, the time by which all that is booked has been paid off
        self._expected = (1.0, 0.0)
        self._seen = 0
        self._booked = 0.0
        self._changed = threading.Condition()
        self.tokens_spent = 0
        self.refusal = ""  # why it lets no more examples start

    def expect(self, calls: float, tokens: float) -> None:
        """What an example of the next run will cost, until its own have been seen."""
        self._expected, self._seen = (calls, tokens), 0

    def spend(self, solve: Callable[[], Result], watch: Watch) -> Result:
        booking = self._book(watch)
        used = (booking[0], 0.0)  # a failed call counts against the rate of calls only
        try:
            result = solve()
            stored = dict(watch.known)  # checking a stored example again must not use up the budget for new ones
            new = [call for call in result.trace.calls if call.key not in stored]
            used = (len(new), sum(map(_tokens, new)))
            return result
        finally:
            self._settle(booking, used)

    def _book(self, watch: Watch) -> tuple[float, float]:
        with self._changed:
            while True:
                watch.raise_if_stopped()
                is_over = self._budget and self.tokens_spent + self._booked + self._expected[1] > self._budget
                if is_over and self._booked < 1:
                    self.refusal = self._refusal()
                    raise Stopped(self.refusal)
                wait = max(self._free_from) - time.monotonic()
                if not is_over and wait <= 0:
                    break
                self._changed.wait(0.1 if is_over else min(wait, 0.1))
            self._free_from = [time.monotonic()] * 2
            self._booked += self._expected[1]
            self._delay(self._expected)
            return self._expected

    def _refusal(self) -> str:
        needed = self._expected[1]
        if needed > (self._budget or 0):
            return (
                f"The token budget of {self._budget:,} is too small: one example needs about {needed:,.0f}. Raise it."
            )
        return f"The token budget is spent ({self.tokens_spent:,} of {self._budget:,}). Run again to go on."

    def _settle(self, booking: tuple[float, float], used: tuple[float, float]) -> None:
        with self._changed:
            self._booked -= booking[1]
            self.tokens_spent += round(used[1])
            self._delay((used[0] - booking[0], used[1] - booking[1]))
            if used[1]:
                self._seen += 1
                calls, tokens = (old + (new - old) / self._seen for old, new in zip(self._expected, used, strict=True))
                self._expected = calls, tokens
            self._changed.notify()

    def _delay(self, amounts: tuple[float, float]) -> None:
        for which, (amount, rate) in enumerate(zip(amounts, self._rates, strict=True)):
            self._free_from[which] += 60 * amount / rate if rate else 0


def _tokens(call: Call) -> float:
    """As the model counted them, or else going by the length of the text."""
    if call.reply.prompt_tokens is None or call.reply.completion_tokens is None:
        return len(call.request.prompt + call.reply.text) / CHARACTERS_PER_TOKEN
    return call.reply.prompt_tokens + call.reply.completion_tokens
