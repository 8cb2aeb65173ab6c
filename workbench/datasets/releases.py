"""Which release of a benchmark a file holds, going by its content."""

from collections import Counter

from workbench.datasets.catalog import MINI_DEV_FILE
from workbench.datasets.dataset import Dataset


def release_of(data: Dataset) -> str:
    """In a sentence; empty for a data set with one release. Mini-Dev's first had two questions twice and lacked two."""
    if data.path.name != MINI_DEV_FILE:
        return ""
    ids = Counter(example.fields.get("question_id") for example in data)
    if len(data) == len(ids) == 500 and ids[119] and ids[120]:
        return "It is Mini-Dev's current release, of 2025-07-04 or later."
    if len(data) == 500 and ids[137] == ids[138] == 2:
        return (
            "It is Mini-Dev's release of 2024, which was superseded on 2025-07-04. "
            f"`workbench data download {data.name} --again` gets the current one."
        )
    return "It matches no known release of Mini-Dev."
