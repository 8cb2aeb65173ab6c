"""How sure an accuracy is, and whether two runs can be told apart.

>>> [round(bound, 3) for bound in wilson_interval(8, 10)], round(mcnemar_p(fixed=9, broken=1), 4)
([0.49, 0.943], 0.0215)
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Protocol

from workbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

CONFIDENCE = 0.95
RESAMPLES = 10_000
# Resampling fewer databases than this gives an interval far too narrow to trust.
MIN_CLUSTERS = 5


class HasFrame(Protocol):
    def frame(self) -> "pd.DataFrame": ...


@dataclass(frozen=True)
class Comparison:
    """Two runs on the examples that both answered. Accuracies, `difference` and `interval` are fractions of 1."""

    metric: str
    examples: int
    databases: int
    first_accuracy: float
    second_accuracy: float
    fixed: tuple[int, ...]  # indices wrong in the first run and right in the second
    broken: tuple[int, ...]
    p_value: float
    interval: tuple[float, float]

    @property
    def difference(self) -> float:
        return self.second_accuracy - self.first_accuracy

    @property
    def significant(self) -> bool:
        """Whether the test and the interval both rule out no difference."""
        return self.p_value < 1 - CONFIDENCE and not self.interval[0] <= 0 <= self.interval[1]

    @property
    def sentence(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        change = f"{abs(100 * self.difference):.1f} points {'above' if self.difference > 0 else 'below'}"
        unit = "databases" if self.databases >= MIN_CLUSTERS else "examples, as the databases are too few"
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"The second run is {change if self.difference else 'level with'} the first on {self.examples:,} examples "
            f"({len(self.fixed)} fixed, {len(self.broken)} broken; exact McNemar {p_value}; {CONFIDENCE:.0%} interval "
            f"{low:+.1f} to {high:+.1f}, resampling {unit}), "
            f"which {'can' if self.significant else 'cannot'} be told from noise."
        )

    def __str__(self) -> str:
        return self.sentence


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval of an accuracy. With no examples it is all of 0 to 1."""
    if not 0 <= right <= total:
        raise InputError(f"{right} right answers out of {total} is not an accuracy.")
    if total == 0:
        return 0.0, 1.0
    from scipy import stats

    low, high = stats.binomtest(right, total).proportion_ci(CONFIDENCE, method="wilson")
    return float(low), float(high)


def mean_interval(values: Sequence[float], verdicts: bool = True) -> tuple[float, float, float]:
    """A mean and its 95% interval: Wilson's where 0 and 1 are `verdicts` and all there is, otherwise Student's."""
    from scipy import stats

    mean = fmean(values)
    if verdicts and set(values) <= {0, 1}:
        return mean, *wilson_interval(int(sum(values)), len(values))
    if len(set(values)) == 1:
        return mean, mean, mean
    low, high = stats.t.interval(CONFIDENCE, len(values) - 1, mean, stats.sem(values))
    return mean, float(low), float(high)


def mcnemar_p(fixed: int, broken: int) -> float:
    """The exact two-sided p-value: how often fair coins would split the changed examples this unevenly."""
    from scipy import stats

    return float(stats.binomtest(fixed, fixed + broken).pvalue) if fixed + broken else 1.0


def paired_t_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value of a paired t-test; 1 where no pair differs, or there is only one."""
    from scipy import stats

    differences = {round(other - one, 12) for one, other in zip(first, second, strict=True)}
    if len(differences) < 2:
        return 0.0 if len(first) > 1 and differences != {0} else 1.0
    return float(stats.ttest_rel(second, first).pvalue)


def fleiss_kappa(labels: Sequence[Sequence[str]]) -> float | None:
    """From each item's labels, one from each rater. None where chance alone would give full agreement.

    >>> fleiss_kappa([["a", "a"], ["b", "b"], ["a", "b"], ["b", "a"]]), fleiss_kappa([["a", "a"]])
    (0.0, None)
    """
    totals = Counter(label for item in labels for label in item)
    if len(totals) < 2 or (raters := len(labels[0])) < 2:
        return None
    agreeing = sum(count * (count - 1) for item in labels for count in Counter(item).values())
    by_chance = sum((count / totals.total()) ** 2 for count in totals.values())
    return (agreeing / (len(labels) * raters * (raters - 1)) - by_chance) / (1 - by_chance)


def auroc(scores: Sequence[float], right: Sequence[int]) -> float | None:
    """How often a right answer has a higher score than a wrong one, ties counting half. None without both kinds."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(right, scores)) if len(set(right)) == 2 else None


def best_threshold(scores: Sequence[float], right: Sequence[int]) -> float:
    """The lowest hundredth with the highest Youden's J: the share of wrong answers below it, less that of right ones.

    >>> best_threshold([0.2, 0.4, 0.7, 0.9], [0, 0, 1, 1])
    0.41
    """

    def below(cut: float, verdict: int) -> float:
        return fmean(score < cut for score, each in zip(scores, right, strict=True) if each == verdict)

    return max((cut / 100 for cut in range(101)), key=lambda cut: below(cut, 0) - below(cut, 1))


def auroc_interval(scores: Sequence[float], right: Sequence[int], groups: Sequence[object]) -> tuple[float, float]:
    """A 95% bootstrap interval that resamples whole groups, such as dialogues. It needs both kinds of answer."""
    import numpy as np

    score, is_right = np.asarray(scores), np.asarray(right, dtype=bool)
    names, group = np.unique(list(map(str, groups)), return_inverse=True)
    drawn = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), size=RESAMPLES)
    of_right, of_wrong = drawn[:, group[is_right]], drawn[:, group[~is_right]]
    wins = (np.sign(score[is_right, None] - score[~is_right]) + 1) / 2
    pairs = of_right.sum(1) * of_wrong.sum(1)
    areas = ((of_right @ wins) * of_wrong).sum(1)[pairs > 0] / pairs[pairs > 0]
    low, high = np.quantile(areas, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def compare_runs(
    first: "pd.DataFrame | HasFrame", second: "pd.DataFrame | HasFrame", metric: str = "ex", seed: int = 0
) -> Comparison:
    """Compare two runs, or two tables with the columns `index`, `db_id` and `metric`, pairing examples by index."""
    paired = _verdicts(first, metric).merge(_verdicts(second, metric), on="index", suffixes=("", "_second"))
    if paired.empty:
        raise InputError("The two runs have no scored example in common.")
    if (paired["db_id"] != paired["db_id_second"]).any():
        raise InputError("The two runs are on different data: the same index has a different database in each.")
    paired = paired.sort_values("index")
    gain = paired["right_second"] - paired["right"]
    fixed, broken = (tuple(paired.loc[gain == sign, "index"].tolist()) for sign in (1, -1))
    databases = paired["db_id"].nunique()
    clusters = paired["db_id" if databases >= MIN_CLUSTERS else "index"]
    return Comparison(
        metric=metric,
        examples=len(paired),
        databases=databases,
        first_accuracy=float(paired["right"].mean()),
        second_accuracy=float(paired["right_second"].mean()),
        fixed=fixed,
        broken=broken,
        p_value=mcnemar_p(len(fixed), len(broken)),
        interval=_bootstrap_interval(gain.groupby(clusters).agg(["sum", "size"]), seed),
    )


def _verdicts(given: "pd.DataFrame | HasFrame", metric: str) -> "pd.DataFrame":
    import pandas as pd

    run = given if isinstance(given, pd.DataFrame) else given.frame()
    if "index" not in run.columns:
        run = run.reset_index(names="index")
    if missing := [name for name in ("db_id", metric) if name not in run.columns]:
        raise InputError(f"A run to compare has no column {missing[0]!r}.")
    if run["index"].duplicated().any():
        raise InputError("A run to compare holds the same example index twice.")
    scored = run.loc[run[metric].notna(), ["index", "db_id", metric]].reset_index(drop=True)
    if not scored[metric].isin([0, 1]).all():
        raise InputError(f"The column {metric!r} must hold verdicts: 0 and 1. For other numbers, use tabulate_runs.")
    return scored.rename(columns={metric: "right"}).astype({"right": int})


def _bootstrap_interval(clusters: "pd.DataFrame", seed: int) -> tuple[float, float]:
    import numpy as np

    # Clusters with equal totals are interchangeable, so drawing counts of each kind keeps this small for any run.
    kinds, counts = np.unique(clusters.to_numpy(), axis=0, return_counts=True)
    totals = np.random.default_rng(seed).multinomial(len(clusters), counts / len(clusters), size=RESAMPLES) @ kinds
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
