"""The metrics in words, for captions and axes."""

NAMES = {
    "ex": "execution accuracy",
    "ex_strict": "execution accuracy by the strict rule",
    "ts": "test-suite accuracy",
    "em": "exact match",
    "soft_f1": "soft F1",
    "r_ves": "the reward-based valid efficiency score",
    "bleu": "BLEU-4",
    "similarity_1": "the cosine by the first sentence model",
    "similarity_2": "the cosine by the second sentence model",
    "alignment": "the probability of entailment",
}


def in_words(metric: str) -> str:
    """A user's own metric keeps its name."""
    return NAMES.get(metric, metric)


def axis_label(metric: str) -> str:
    return in_words(metric).capitalize() if metric in ("ex", "ex_strict", "ts", "em") else in_words(metric)
