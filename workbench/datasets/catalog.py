"""The data sets known by name: their official file names, and the folders in which they are looked for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from workbench.files import home, shipped

TEACHING = "teaching"
SPIDER2 = "spider2-lite"
TEST_SUITES = "test-suites"
# The split that has one example for each training dialogue: the whole question that it works toward.
GOALS = "train_goals"
MINI_DEV_FILE = "mini_dev_sqlite.json"
BIRD_FOLDERS = ("bird-mini-dev", "bird-dev")


@dataclass(frozen=True)
class Benchmark:
    folder: str
    files: Mapping[str, tuple[str, ...]]  # for each split, the names that its file may have
    databases_of: str | None = None  # the folder whose databases and schemas it shares
    follows: str | None = None  # the set whose dev items an S2T file repeats, in order
    also_in: tuple[str, ...] = ()  # other folders that may hold it
    rule: str = "spider"  # the name of the rule that its results are compared by
    database_folder: str = ""  # where its databases belong, if they come in a zip of their own

    def find(self, split: str, root: Path) -> Path | None:
        found = (first_file(root / folder, self.files.get(split, ())) for folder in (self.folder, *self.also_in))
        return next(filter(None, found), None)


_SPIDER_FILES = {
    "dev": ("dev.json",),
    "train": ("train_spider.json",),
    "train_others": ("train_others.json",),
    "test": ("test.json",),
}
BENCHMARKS = {
    TEACHING: Benchmark(TEACHING, {"dev": ("dev.json",), "train": ("train_spider.json",)}),
    f"{TEACHING}-dialogues": Benchmark(TEACHING, {split: (f"dialogues_{split}.json",) for split in ("dev", "train")}),
    "spider": Benchmark("spider", _SPIDER_FILES),
    "spider-realistic": Benchmark("spider-realistic", {"dev": ("spider-realistic.json",)}, "spider"),
    "spider-syn": Benchmark("spider-syn", {"dev": ("dev.json",), "train": ("train_spider.json",)}, "spider"),
    "spider-dk": Benchmark("spider-dk", {"dev": ("Spider-DK.json",)}, "spider"),
    "sparc": Benchmark("sparc", {"dev": ("dev.json",), **dict.fromkeys(("train", GOALS), ("train.json",))}, "spider"),
    "cosql": Benchmark(
        "cosql",
        {
            split: (f"sql_state_tracking/cosql_{split.removesuffix('_goals')}.json",)
            for split in ("dev", "train", GOALS)
        },
        "spider",
    ),
    **{
        f"{base}-s2t": Benchmark("s2t", dict.fromkeys(("dev", "test"), (f"output.{base}.test.json",)), "spider", base)
        for base in ("spider", "sparc", "cosql")
    },
    "geoquery": Benchmark("text2sql-data", dict.fromkeys(("dev", "train", "test", "all"), ("geography.json",))),
    # These two are published as cross-validation folds, and are used whole.
    "imdb": Benchmark("text2sql-data", dict.fromkeys(("dev", "all"), ("imdb.json",))),
    "yelp": Benchmark("text2sql-data", dict.fromkeys(("dev", "all"), ("yelp.json",))),
    # BIRD's two dev sets have a folder each, as their databases differ. `bird` is whichever of them is there.
    "bird": Benchmark(
        "bird", {"dev": ("dev.json", MINI_DEV_FILE), "train": ("train.json",)}, also_in=BIRD_FOLDERS[::-1], rule="bird"
    ),
    "bird-mini-dev": Benchmark("bird-mini-dev", {"dev": (MINI_DEV_FILE,)}, also_in=("bird",), rule="bird"),
    "bird-dev": Benchmark("bird-dev", {"dev": ("dev.json",)}, also_in=("bird",), rule="bird"),
    "bird-train": Benchmark("bird", {"train": ("train.json",)}, rule="bird"),
    SPIDER2: Benchmark(
        SPIDER2, {"dev": (f"{SPIDER2}.jsonl",)}, rule="spider2", database_folder="resource/databases/spider2-localdb"
    ),
}


def downloads_folder() -> Path:
    return home() / "datasets"


def is_bundled(name: str | None) -> bool:
    return name in BENCHMARKS and BENCHMARKS[name].folder == TEACHING


def roots(name: str | None = None) -> list[Path]:
    """The folders that may hold a data set's own folder, best first."""
    if is_bundled(name):
        return [shipped("data")]
    chosen = os.environ.get("WORKBENCH_DATASETS")
    return [*([Path(chosen).expanduser()] if chosen else []), downloads_folder()]


def find(name: str, split: str) -> Path | None:
    return next(filter(None, (BENCHMARKS[name].find(split, root) for root in roots(name))), None)


def download_name(name: str, split: str) -> str:
    """What to download for a split. BIRD's training set is a download of its own, as it takes 9 GB."""
    return "bird-train" if (name, split) == ("bird", "train") else name


def test_suites_folder() -> Path | None:
    """The official distilled test suites, a folder of SQLite files for each database."""
    return next(filter(Path.is_dir, (root / TEST_SUITES / "database" for root in roots())), None)


def first_file(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)
