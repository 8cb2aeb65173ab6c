"""Getting benchmark data into the workbench's folder, from its public address or from a user's zip."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from workbench.datasets import catalog
from workbench.datasets.catalog import MINI_DEV_FILE, SPIDER2, TEST_SUITES
from workbench.datasets.load import load_dataset
from workbench.errors import DatasetError

MAX_UNPACKED_BYTES = 50_000_000_000
_TIMEOUT = 60


def _drive(file_id: str, name: str = "archive.zip") -> dict[str, str]:
    return {name: f"https://drive.google.com/uc?id={file_id}"}


def _github(folder: str, *names: str) -> dict[str, str]:
    return {name: f"https://raw.githubusercontent.com/{folder}/{name}" for name in names}


_DK_DATABASES = [f"database/new_{name}/new_{name}.sqlite" for name in ("concert_singer", "orchestra", "pets_1")]
_TEXT2SQL_DATA = "jkkummerfeld/text2sql-data/HEAD/data"
_BIRD = "https://bird-bench.oss-cn-beijing.aliyuncs.com"
# The package of July 2025 has the databases. BIRD keeps the questions on the hub, and has corrected them there.
_MINI_DEV = {
    **_drive("13VLWIwpw5E3d5DUkMvzw7hvHE67a4XkG"),
    MINI_DEV_FILE: "https://huggingface.co/datasets/birdsql/bird_mini_dev/resolve/"
    "f65faf4ae3b638c1fa6df1d3370c8d92c8366301/data/mini_dev_sqlite-00000-of-00001.json",
}
_AST_ICL = "aliwister/ast-icl/6ffd3ba1375eb9611e0fe5880a0e07a074b3fe0a/new_dataset"

# For each data set, its files and their addresses.
SOURCES: dict[str, dict[str, str]] = {
    "spider": _drive("1403EGqzIDoHMdQF4c9Bkyl7dZLZ5Wt6J"),
    "spider-realistic": {"spider-realistic.json": "https://zenodo.org/records/5205322/files/spider-realistic.json"},
    "spider-syn": _github("ygan/Spider-Syn/HEAD/Spider-Syn", "dev.json", "train_spider.json"),
    "spider-dk": _github("ygan/Spider-DK/HEAD", "Spider-DK.json", "tables.json", *_DK_DATABASES),
    "sparc": _drive("1Uu7NMHTR1tdQw1t7bAuM7OPU4LElVKfg"),
    "cosql": _drive("1Y3ydpFiQQ3FC0bzdfy3groV95O_f1nXF"),
    **{f"{base}-s2t": _github(_AST_ICL, f"output.{base}.test.json") for base in ("spider", "sparc", "cosql")},
    "geoquery": _github(_TEXT2SQL_DATA, "geography.json", "geography-schema.csv", "geography-db.added-in-2020.sqlite"),
    **{name: _github(_TEXT2SQL_DATA, f"{name}.json", f"{name}-schema.csv") for name in ("imdb", "yelp")},
    **dict.fromkeys(("bird", "bird-mini-dev"), _MINI_DEV),
    "bird-dev": {"archive.zip": f"{_BIRD}/dev.zip"},
    "bird-train": {"archive.zip": f"{_BIRD}/train.zip"},
    SPIDER2: {
        **_drive("1coEVsCZq-Xvj9p2TnhBFoFTsY-UoYGmG", "databases.zip"),
        "archive.zip": "https://github.com/xlang-ai/Spider2/archive/e12c5f1e.zip",
    },
    TEST_SUITES: _drive("1mkCx2GOFIqNesD4y8TDAO1yX1QZORP5w"),
}


def download(name: str, url: str | None = None) -> Path:
    """Download a data set, from its own addresses or from the address of a zip. Returns its folder."""
    _check_name(name)
    with _staging_folder() as staging:
        _fetch({"archive.zip": url} if url else SOURCES[name], Path(staging), name)
        archive, unpacked = Path(staging) / "archive.zip", Path(staging) / "unpacked"
        if not archive.exists():
            return _install(name, Path(staging), "The download")
        _unpack_all(archive, unpacked)
        if (databases := Path(staging) / "databases.zip").exists():
            _unpack_all(databases, Path(staging) / "databases")
            _install(name, Path(staging) / "databases", "The download")
        for newer in Path(staging).glob("*.json"):  # a file that came beside the zip replaces the zip's own
            for older in list(unpacked.rglob(newer.name)):
                shutil.copyfile(newer, older)
        return _install(name, unpacked, "The download")


def add_zip(name: str, archive: Path) -> Path:
    """Unpack a data set's zip, however deep its files lie in it. Returns its folder."""
    _check_name(name)
    with _staging_folder() as staging:
        _unpack_all(archive.expanduser(), Path(staging))
        return _install(name, Path(staging), archive.name)


def _check_name(name: str) -> None:
    if name not in SOURCES:
        raise DatasetError(f"There is no data set {name!r} to get. Choose from: {', '.join(SOURCES)}.")


def _staging_folder() -> tempfile.TemporaryDirectory[str]:
    """Files move into place only when all have come, so a broken download never looks like a data set."""
    catalog.downloads_folder().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".partial-", dir=catalog.downloads_folder())


def _fetch(files: Mapping[str, str], folder: Path, name: str) -> None:
    import gdown

    for file, url in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        try:
            gdown.download(url, str(folder / file), use_cookies=False, timeout=_TIMEOUT)
        except (gdown.exceptions.DownloadError, OSError, ValueError) as error:
            raise DatasetError(
                f"{url} could not be downloaded ({' '.join(str(error).split())[:200]}). "
                f"If you can get the zip another way, use `workbench data add {name} FILE`."
            ) from None


def _unpack_all(archive: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    _unpack(archive, folder)
    for inner in list(folder.rglob("*_databases.zip")):  # BIRD ships a zip in its zip
        _unpack(inner, inner.parent)
        inner.unlink()


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [m for m in opened.infolist() if "__MACOSX" not in PurePosixPath(m.filename).parts]
            size, room = sum(m.file_size for m in members), min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free)
            if size > room:
                raise DatasetError(f"{archive.name} unpacks to {size / 1e9:.1f} GB; the limit is {room / 1e9:.1f} GB.")
            with tqdm(total=size, desc="Unpacking", unit="B", unit_scale=True, disable=None) as progress:
                for member in members:
                    opened.extract(member, folder)  # zipfile keeps `..` and absolute names inside the folder
                    progress.update(member.file_size)
    except FileNotFoundError:
        raise DatasetError(f"{archive} does not exist.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DatasetError(f"{archive.name} cannot be unpacked: {error}.") from None


def _install(name: str, staging: Path, origin: str) -> Path:
    benchmark = catalog.BENCHMARKS.get(name)
    if benchmark is None:
        source, target = _suites_in(staging, origin), catalog.downloads_folder() / TEST_SUITES / "database"
    elif benchmark.database_folder and (databases := _databases_alone_in(staging)):
        source, target = databases, catalog.downloads_folder() / benchmark.folder / benchmark.database_folder
    else:
        source, target = _dataset_in(staging, name, origin), catalog.downloads_folder() / benchmark.folder
    # The JSON files at the top go last, since they are what marks a data set as present.
    files = [path for path in source.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda path: (path.suffix in (".json", ".jsonl"), path.parent == source)):
        destination = target / file.relative_to(source)
        destination.parent.mkdir(parents=True, exist_ok=True)
        file.replace(destination)
    return target


def _dataset_in(staging: Path, name: str, origin: str) -> Path:
    wanted = [file for files in catalog.BENCHMARKS[name].files.values() for file in files]
    for file in wanted:
        if found := min(staging.rglob(file), key=lambda path: (len(path.parts), path), default=None):
            if bool(load_dataset(found, "all").dialogues) != (name in ("sparc", "cosql")):
                raise DatasetError(f"{origin} holds another data set than {name}.")
            return found.parents[file.count("/")]
    raise DatasetError(f"{origin} does not hold {name}: it has no {wanted[0]}.")


def _databases_alone_in(staging: Path) -> Path | None:
    """The folder of SQLite files, in a zip that holds no questions."""
    first = min(staging.rglob("*.sqlite"), default=None)
    return first.parent if first and not any(staging.rglob("*.jsonl")) else None


def _suites_in(staging: Path, origin: str) -> Path:
    for file in sorted(staging.rglob("*.sqlite")):
        if file.stem == file.parent.name:
            return file.parent.parent
    raise DatasetError(f"{origin} does not hold test suites: it has no NAME/NAME.sqlite.")
