"""Examples and dialogues: the bundled set, the public benchmarks, and prediction files for them."""

from workbench.datasets.dataset import Dataset, Example, GoldStep, GoldTable
from workbench.datasets.load import load_dataset

__all__ = ["Dataset", "Example", "GoldStep", "GoldTable", "load_dataset"]
