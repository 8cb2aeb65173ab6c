import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.metrics.statistics import mcnemar_p, mean_interval, wilson_interval


def run(verdicts, per_database=10):
    indices = range(len(verdicts))
    return pd.DataFrame({"index": indices, "db_id": [f"db{i // per_database}" for i in indices], "ex": verdicts})


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_test_and_the_interval_follow_their_formulas(one, other):
    total, z = one + other, 1.959963984540054
    tail = sum(math.comb(total, fewer) for fewer in range(min(one, other) + 1)) / 2**total
    assert mcnemar_p(one, other) == pytest.approx(min(1, 2 * tail), abs=1e-9)
    margin = z * math.sqrt(one * other / total + z * z / 4)
    bounds = [(one + z * z / 2 + sign * margin) / (total + z * z) for sign in (-1, 1)]
    assert wilson_interval(one, total) == pytest.approx(bounds, abs=1e-9)


def test_a_mean_of_other_numbers_has_students_interval():
    assert mean_interval([2, 4, 6]) == pytest.approx((4, 4 - 4.3027 * 2 / 3**0.5, 4 + 4.3027 * 2 / 3**0.5), abs=1e-3)
    assert mean_interval([3]) == (3, 3, 3)


def test_a_gain_on_every_database_can_be_told_from_noise():
    comparison = wb.compare_runs(run([0, 0, 0, 1, 1] * 20), run([1, 1, 0, 1, 1] * 20))
    assert (comparison.fixed[:3], comparison.broken, comparison.difference) == ((0, 1, 5), (), pytest.approx(0.4))
    assert "40.0 points above" in comparison.sentence
    assert comparison.sentence.endswith("can be told from noise.")


def test_a_gain_on_one_database_alone_cannot():
    comparison = wb.compare_runs(run([0] * 100), run([1] * 10 + [0] * 90))
    assert comparison.p_value < 0.01
    assert comparison.interval[0] == 0
    assert comparison.sentence.endswith("cannot be told from noise.")


def test_rows_are_paired_by_index_and_unanswered_ones_left_out():
    comparison = wb.compare_runs(run([1, 0, 1, 0]), run([0, 1, None]).iloc[::-1])
    assert (comparison.examples, comparison.fixed, comparison.broken, comparison.p_value) == (2, (1,), (0,), 1)
    assert "databases are too few" in comparison.sentence
    assert comparison.interval == (-1, 1)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (run([1, 0], per_database=1), "different data"),
        (run([]), "no scored example"),
        (run([1, 0]).drop(columns="ex"), "no column 'ex'"),
        (run([0.5, 1]), "must hold verdicts"),
        (run([1, 0]).assign(index=0), "twice"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(second, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.compare_runs(run([1, 0]), second)
