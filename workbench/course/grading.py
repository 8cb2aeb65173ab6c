"""From a class's answers to their grades, the common mistakes and a gradebook."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd
from loky import ProcessPoolExecutor, cpu_count
from tqdm import tqdm

from workbench.course.answer_sheets import Handed
from workbench.course.checks import check
from workbench.course.exercises import NO_ANSWER, UNREADABLE, Exercise, Feedback, failed
from workbench.errors import InputError

COLUMNS = ["student", "exercise", "correct", "message", "cause", "caution", "sql"]
SECONDS_BEFORE_PROGRESS = 3
_ANSWERS_FOR_ONE_PROCESS, _ANSWERS_AT_A_TIME, _MOST_WORKERS = 200, 20, 8


def graded(exercises: Sequence[Exercise], answers: Sequence[Handed]) -> pd.DataFrame:
    said = _feedback(exercises, [(number, answer) for _, number, answer, problem in answers if number and not problem])
    rows, spellings = [], dict[str, str]()
    for typed, number, answer, problem in answers:
        name = unicodedata.normalize("NFC", " ".join(typed.split()))
        student = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        feedback = said[number, repr(answer)] if number and not problem else failed(UNREADABLE, problem)
        message = "There is no answer." if feedback.cause == NO_ANSWER else feedback.message
        written = "" if answer is None else str(answer).strip()
        rows.append((student, number, bool(feedback), message, feedback.cause, bool(feedback.caution), written))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"exercise": "Int64"})


def _feedback(exercises: Sequence[Exercise], answers: list[tuple[int, Any]]) -> dict[tuple[int, str], Feedback]:
    """By exercise and answer. An answer is checked once, however many gave it."""
    different = {(number, repr(answer)): (number, answer) for number, answer in answers}
    given = Counter((number, repr(answer)) for number, answer in answers)
    keys, said = sorted(different), {}
    with tqdm(None, "Grading", len(answers), False, unit=" answers", delay=SECONDS_BEFORE_PROGRESS) as progress:
        for key, feedback in zip(keys, _checked(exercises, [different[key] for key in keys]), strict=True):
            said[key] = feedback
            progress.update(given[key])
    return said


def _checked(exercises: Sequence[Exercise], answers: list[tuple[int, Any]]) -> Iterator[Feedback]:
    """The answers come sorted by exercise."""
    # Other processes take seconds to start, and would each need a server's password.
    is_small = len(answers) <= _ANSWERS_FOR_ONE_PROCESS
    workers = min(cpu_count(), _MOST_WORKERS)
    if is_small or workers == 1 or not all(exercise.db.path for exercise in exercises):
        yield from map(_Marker(exercises), answers)
        return
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=([replace(each) for each in exercises],))
    try:
        yield from pool.map(_check_in_worker, answers, chunksize=_ANSWERS_AT_A_TIME)
    finally:
        pool.shutdown(kill_workers=True)


class _Marker:
    """Keeps the small databases of one exercise at a time."""

    def __init__(self, exercises: Sequence[Exercise]) -> None:
        self._exercise = lru_cache(1)(lambda number: replace(exercises[number - 1], illustrates=False))

    def __call__(self, answer: tuple[int, Any]) -> Feedback:
        return check(self._exercise(answer[0]), answer[1])


_worker = _Marker(())


def _start_worker(exercises: Sequence[Exercise]) -> None:
    global _worker
    _worker = _Marker(exercises)


def _check_in_worker(answer: tuple[int, Any]) -> Feedback:
    return _worker(answer)


def common_mistakes(grades: pd.DataFrame) -> pd.DataFrame:
    wrong = _last_tries(grades).query("not correct")
    counted = wrong.groupby(["exercise", "cause"], as_index=False).agg(
        students=("student", "size"), example=("sql", lambda answers: answers.value_counts().index[0])
    )
    return counted.sort_values(["students", "exercise"], ascending=[False, True], kind="stable", ignore_index=True)


def gradebook(grades: pd.DataFrame, exercises: int) -> pd.DataFrame:
    """A row for each student: the total, a mark for each exercise, and then each answer with its feedback."""
    numbers, tries = range(1, exercises + 1), _last_tries(grades)

    def spread(column: str, heading: str, missing: str | bool) -> pd.DataFrame:
        table = tries.pivot(index="student", columns="exercise", values=column)
        table = table.reindex(index=grades["student"].unique(), columns=numbers).astype(object).fillna(missing)
        return table.set_axis([f"{heading} {number}" for number in numbers], axis="columns")

    marks = spread("correct", "exercise", False).astype(int)
    texts = [spread("sql", "answer", ""), spread("message", "feedback", "There is no answer.")]
    in_pairs = [table.iloc[:, place] for place in range(exercises) for table in texts]
    return pd.concat([marks.sum(axis=1).rename("total"), marks, *in_pairs], axis=1).reset_index(names="student")


def _last_tries(grades: pd.DataFrame) -> pd.DataFrame:
    """Of a student's answers to one exercise the last counts, unless it is blank."""
    if not isinstance(grades, pd.DataFrame) or not set(COLUMNS) <= set(grades.columns):
        raise InputError("Give the table that `grade` returned.")
    ordered = grades.dropna(subset="exercise").sort_values("cause", key=lambda cause: cause != NO_ANSWER, kind="stable")
    return ordered.drop_duplicates(["student", "exercise"], keep="last")
