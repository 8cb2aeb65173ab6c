"""Which question each prediction answers.

The data set's own id decides first, then the question and its database, and position last.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePath

from workbench.datasets.dataset import Dataset, Example
from workbench.datasets.prediction_tables import KEY, NUMBERING, Entry, id_text
from workbench.errors import DatasetError

# A question that the data set lacks is taken for a rewording of the one in its place, if they are this much alike.
_LIKENESS = 0.6
_FROM_ZERO = ("index", "idx", KEY)

Pairs = dict[int, int]  # for an example's index, its entry's place in the file


def paired(entries: Sequence[Entry], dataset: Dataset, source: str) -> Pairs:
    """It may leave out examples, and entries too if the file is for a larger set. `source` names it in errors."""
    return _Pairing(entries, dataset, source).pairs()


class _Pairing:
    def __init__(self, entries: Sequence[Entry], dataset: Dataset, source: str) -> None:
        self.entries, self.dataset, self.source = entries, dataset, source
        self.has_questions = any(entry.question for entry in entries)
        self.db_ids = {db_id.lower() for db_id in dataset.db_ids}

    def pairs(self) -> Pairs:
        if (pairs := self._by_own_id()) is not None:
            return pairs
        name = next((name for name in NUMBERING if self._values(name)), None)
        readings = self._readings_of(name) if name else []
        if self.has_questions:
            for pairs in [*readings, self._in_file_order()]:
                if pairs and not self._contradiction(pairs):
                    return pairs
            return self._by_question()
        if name and readings:
            return self._only_reading(name, readings)
        if name:
            self._check_order(name)
        if not (pairs := self._in_file_order()):
            count = f"{len(self.entries)} prediction{'' if len(self.entries) == 1 else 's'}"
            raise DatasetError(
                f"{self.source} holds {count}, but {self.dataset.name} {self.dataset.split} has {len(self.dataset)} "
                "examples. To score only some, give each prediction its question's id, text or index."
            )
        return self._checked(pairs)

    def _by_own_id(self) -> Pairs | None:
        name = self.dataset.id_field
        if not name or not any(name in entry.ids for entry in self.entries):
            return None
        ids = [entry.ids.get(name, "") for entry in self.entries]
        if pairs := self._by_id(ids):
            return self._checked(pairs, may_be_reworded=True)
        if _is_a_count(ids):  # the rows were numbered anew
            return None
        raise self._unknown_id(name, ids)

    def _unknown_id(self, name: str, ids: list[str]) -> DatasetError:
        place = next(place for place, each in enumerate(ids) if each not in self._examples_by_id)
        return DatasetError(
            f"Prediction {place + 1} of {self.source} has the {name} {ids[place]!r}, which is not in "
            f"{self.dataset.name} {self.dataset.split}."
        )

    def _readings_of(self, name: str) -> list[Pairs]:
        """What a field of ids or numbers may mean: the data set's ids, or positions from 0 or from 1."""
        values = self._values(name)
        readings = [self._as_ids(name)]
        if all(map(_is_a_number, values)) and len(set(map(int, values))) == len(values):
            numbers = list(map(int, values))
            if _is_a_count(values) and len(numbers) == len(self.dataset.runnable):
                in_order = sorted(range(len(numbers)), key=numbers.__getitem__)
                readings.append(dict(zip((each.index for each in self.dataset.runnable), in_order, strict=True)))
            for first in (0, 1):
                if min(numbers) >= first and max(numbers) - first < len(self.dataset):
                    readings.append({number - first: place for place, number in enumerate(numbers)})
        return list(filter(None, readings))

    def _as_ids(self, name: str) -> Pairs:
        return self._by_id(self._values(name)) if self.dataset.id_field and name not in ("index", "idx") else {}

    def _only_reading(self, name: str, readings: list[Pairs]) -> Pairs:
        first, *others = [pairs for pairs in readings if not self._contradiction(pairs)] or [self._checked(readings[0])]
        is_settled = self._covers_all(first) or (name in _FROM_ZERO and first != self._as_ids(name))
        if not is_settled and any(other != first for other in others):
            own = f", or {self.dataset.id_field!r} if it holds the data set's ids" if self.dataset.id_field else ""
            raise DatasetError(
                f"Cannot tell which questions the {name}s of {self.source} stand for. "
                f"Name the field 'index' if it counts the examples from 0{own}."
            )
        return first

    def _check_order(self, name: str) -> None:
        """Ids that we cannot place may still show that position is no guide."""
        values = self._values(name)
        are_known = [each in self._examples_by_id for each in values] if self.dataset.id_field else []
        if len(set(values)) < len(values) and (name in _FROM_ZERO or any(are_known)):
            raise DatasetError(f"{self.source} has two predictions with the same {name}.")
        if any(are_known) and not all(are_known):
            raise self._unknown_id(name, values)
        numbers = [int(found[1]) for value in values if (found := re.fullmatch(r"\D*(\d{1,18})", value))]
        if len(numbers) == len(values) and numbers != sorted(numbers):
            raise DatasetError(
                f"The {name}s of {self.source} are out of order, and are neither ids nor positions in "
                f"{self.dataset.name}. Give each prediction its question, or delete the field to go by position."
            )

    def _in_file_order(self) -> Pairs:
        """For all the examples, for those whose databases are here, or for those on the databases that it names."""
        named = {self._database(entry) for entry in self.entries}
        on_named = [example for example in self.dataset if "" not in named and example.db_id.lower() in named]
        for examples in (self.dataset, self.dataset.runnable, on_named):
            if len(examples) == len(self.entries):
                return {example.index: place for place, example in enumerate(examples)}
        return {}

    def _by_id(self, ids: list[str]) -> Pairs:
        """Empty unless every id is known, or the file is for a larger set."""
        known = {each for each in ids if each in self._examples_by_id}
        covered = (example.index for each in known for example in self._examples_by_id[each])
        return self._matched(ids, self._examples_by_id) if known == set(ids) or self._covers_all(covered) else {}

    def _by_question(self) -> Pairs:
        keys: list[tuple[str, str]] = [(_plain(each.question), self._database(each)) for each in self.entries]
        examples = _grouped(self.dataset, lambda example: (_plain(example.question), example.db_id.lower()))
        examples |= _grouped(self.dataset, lambda example: (_plain(example.question), ""))
        pairs = self._matched(keys, examples)
        unknown = [place for place, key in enumerate(keys) if key not in examples]
        if unknown and not self._covers_all(pairs):
            entry = self.entries[unknown[0]]
            where = f" on the database {entry.db_id!r}" if keys[unknown[0]][1] else ""
            raise DatasetError(
                f"Prediction {unknown[0] + 1} of {self.source} is for a question that {self.dataset.name} "
                f"{self.dataset.split} does not ask{where}: {entry.question[:80]!r}."
            )
        return pairs

    def _matched(self, keys: Sequence[Hashable], examples: dict[Hashable, list[Example]]) -> Pairs:
        """A data set may ask one question twice. Its predictions are then taken in order, or one serves for both."""
        places = defaultdict(list)
        for place, key in enumerate(keys):
            places[key].append(place)
        pairs: Pairs = {}
        for key in filter(examples.__contains__, places):
            own, asked = places[key], examples[key]
            differ = len({self.entries[place].sql for place in own}) > 1
            if differ and len(own) > len(asked):
                raise DatasetError(
                    f"Predictions {own[0] + 1} and {own[-1] + 1} of {self.source} are for the same question. Keep one."
                )
            situations = {(_plain(each.question), each.db_id, each.dialogue, each.evidence) for each in asked}
            if len(situations) > 1 and (differ or len(own) < len(asked)):
                raise DatasetError(
                    f"Prediction {own[0] + 1} of {self.source} fits the examples {asked[0].index} and "
                    f"{asked[-1].index}. Give each prediction its example's 'index'."
                )
            pairs |= {example.index: own[min(turn, len(own) - 1)] for turn, example in enumerate(asked)}
        return pairs

    def _checked(self, pairs: Pairs, may_be_reworded: bool = False) -> Pairs:
        if contradiction := self._contradiction(pairs, may_be_reworded):
            raise DatasetError(f"{contradiction} The file is in another order, or for another data set.")
        return pairs

    def _contradiction(self, pairs: Pairs, may_be_reworded: bool = False) -> str:
        for index, place in sorted(pairs.items(), key=lambda pair: pair[1]):
            entry, example = self.entries[place], self.dataset[index]
            which = f"Prediction {place + 1} of {self.source}"
            if example.db_id and self._database(entry) not in ("", example.db_id.lower()):
                named = entry.db_id or entry.database
                return f"{which} is for the database {named!r}, but that example is on {example.db_id!r}."
            given, asked = _plain(entry.question), _plain(example.question)
            if given and given != asked:
                is_alike = may_be_reworded or asked in given or SequenceMatcher(None, given, asked).ratio() > _LIKENESS
                if given in self._questions or not is_alike:
                    return f"{which} is for {entry.question[:80]!r}, but that example asks {example.question[:80]!r}."
        return ""

    def _database(self, entry: Entry) -> str:
        """A field other than `db_id` may hold a path or the user's own name, so it counts only where we know it."""
        other = PurePath(entry.database).stem.lower()
        return entry.db_id.lower() or (other if other in self.db_ids else "")

    def _covers_all(self, indices: Iterable[int]) -> bool:
        return {example.index for example in self.dataset.runnable or self.dataset} <= set(indices)

    def _values(self, name: str) -> list[str]:
        values = [entry.ids.get(name, "") for entry in self.entries]
        return values if all(values) else []

    @cached_property
    def _examples_by_id(self) -> dict[Hashable, list[Example]]:
        return _grouped(self.dataset, lambda example: id_text(example.fields[self.dataset.id_field]))

    @cached_property
    def _questions(self) -> set[str]:
        return {_plain(example.question) for example in self.dataset}


def _grouped(examples: Iterable[Example], key: Callable[[Example], Hashable]) -> dict[Hashable, list[Example]]:
    groups: dict[Hashable, list[Example]] = {}
    for example in examples:
        groups.setdefault(key(example), []).append(example)
    return groups


def _plain(question: str) -> str:
    return "".join(unicodedata.normalize("NFKC", question).casefold().split()).rstrip("?.")


def _is_a_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _is_a_count(values: list[str]) -> bool:
    """Whether they are the numbers from 0 or from 1, in any order."""
    numbers = sorted(map(int, filter(_is_a_number, values)))
    return numbers in (list(range(len(values))), list(range(1, len(values) + 1)))
