"""The metrics in words, for captions and axes."""

_NAMES = {
    "ex": "execution accuracy",
    "ex_strict": "execution accuracy by the strict rule",
    "ts": "test-suite accuracy",
    "em": "exact match",
    "soft_f1": "soft F1",
    "r_ves": "the reward-based valid efficiency score",
    "bleu": "BLEU-4",
    "similarity_1": "the cosine by the first sentence model",
    "similarity_2": "the cosine by the second",
    "alignment": "the probability of entailment",
}


def in_words(metric: str) -> str:
    """A user's own metric keeps its name."""
    return _NAMES.get(metric, metric)


def axis_label(metric: str) -> str:
    return in_words(metric).capitalize() if metric in ("ex", "ex_strict", "ts", "em") else in_words(metric)


def glossary(words: list[str]) -> str:
    """A sentence that explains the metrics among some words.

    >>> glossary(["status", "ts", "ex", "ts"])
    'ts is test-suite accuracy; ex is execution accuracy.'
    """
    known = [f"{word} is {_NAMES[word]}" for word in dict.fromkeys(words) if word in _NAMES]
    return "; ".join(known) + "." if known else ""
