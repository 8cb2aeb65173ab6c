"""Guessing the next tokens by looking the latest ones up in the prompt.

The network checks a whole guess in one pass, so a guess changes the speed and never the reply.

>>> Drafter([1, 2, 3, 4, 5, 9, 1, 2, 3], []).draft([9, 1, 2, 3])[:2]
[4, 5]
"""

from collections import defaultdict
from collections.abc import Sequence

_LONGEST_MATCH = 12
_LONGEST_DRAFT = 47
_MOST_PLACES = 200
# Each earlier place votes for the token that followed it. A longer match counts for more, and so does a place in
# the last example or in a hint. Some weight always goes to "none of these".
_MATCH_POWER = 1.5
_NEAR_TOKENS = 150
_NEAR_WEIGHT = 6.0
_DOUBT = 6.0
_SUREST = 0.96


class Drafter:
    def __init__(self, prompt: Sequence[int], hints: Sequence[Sequence[int]]) -> None:
        self._seen: list[int] = []
        self._places: dict[int, list[int]] = defaultdict(list)
        self._near = len(prompt) - _NEAR_TOKENS
        for text in (prompt, *hints):
            for token in (*text, -1):
                self.add(token)

    def add(self, token: int) -> None:
        self._places[token].append(len(self._seen))
        self._seen.append(token)

    def draft(self, tokens: list[int], pass_cost: float = 2.6) -> list[int]:
        """A guess costs a token to check. A right one saves that token, and `pass_cost` for a pass that is not made."""
        recent = tokens[-_LONGEST_MATCH:]
        draft: list[int] = []
        chance = 1.0
        while len(draft) < _LONGEST_DRAFT:
            guess, likelihood = self._guess(recent + draft)
            chance *= likelihood
            if chance * (1 + pass_cost) < 1:
                break
            draft.append(guess)
        return draft

    def _guess(self, recent: list[int]) -> tuple[int, float]:
        seen = self._seen
        votes: dict[int, float] = defaultdict(float)
        for place in self._places.get(recent[-1], [])[-_MOST_PLACES:]:
            if place + 1 == len(seen) or seen[place + 1] < 0:
                continue
            length, limit = 1, min(_LONGEST_MATCH, len(recent), place + 1)
            while length < limit and seen[place - length] == recent[-1 - length]:
                length += 1
            votes[seen[place + 1]] += length**_MATCH_POWER * (_NEAR_WEIGHT if place > self._near else 1.0)
        guess = max(votes, key=votes.__getitem__, default=-1)
        return guess, min(_SUREST, votes[guess] / (sum(votes.values()) + _DOUBT))
