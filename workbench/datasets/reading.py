"""Reading the text and JSON files of data sets, predictions and exports."""

import json
import re
from pathlib import Path
from typing import Any

from workbench.database import shown
from workbench.errors import DatasetError
from workbench.live_files import is_database

MAX_FILE_BYTES = 500_000_000
_VALUE_START = re.compile(r"\S")


def read_text(path: Path, encoding: str | None = None) -> str:
    """UTF-8 text with line ends as `\\n`. A stray bad byte becomes U+FFFD, so it spoils one query at most."""
    try:
        if is_database(path):
            raise DatasetError(f"{path} is a database, where a text file is expected.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DatasetError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        text = path.read_text(encoding=encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    except LookupError:
        raise DatasetError(f"{encoding!r} is not the name of an encoding.") from None
    except OSError as error:
        raise DatasetError(f"{shown(path)} cannot be read: {error.strerror}.") from None
    if "\0" in text[:200]:
        raise DatasetError(f"{path} is not UTF-8 text (it may be UTF-16 or a workbook). Save it as UTF-8.")
    return text


def parse_json(text: str, path: Path) -> Any:
    """One JSON value, or a list of them when there are several in a row, as in JSON Lines."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        decoder, values, position = json.JSONDecoder(), [], 0
        while start := _VALUE_START.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
        return values
    except json.JSONDecodeError as error:
        raise DatasetError(f"{path} is not valid JSON: {error.msg} at line {error.lineno}.") from None
    except (RecursionError, ValueError):
        raise DatasetError(f"{path} holds JSON that is nested too deep, or a number that is too long.") from None


def read_records(path: Path, encoding: str | None = None) -> list[dict[str, Any]]:
    text = read_text(path, encoding)
    if "\ufffd" in text and not encoding and "\ufffd".encode() not in path.read_bytes():
        raise DatasetError(f"{path} is not UTF-8 text. Save it as UTF-8, or pass its `encoding`, such as 'cp1252'.")
    records = parse_json(text, path)
    if isinstance(records, dict) and path.suffix == ".jsonl":
        records = [records]
    if not isinstance(records, list) or not records or not all(isinstance(record, dict) for record in records):
        raise DatasetError(f"{path} should hold a list of JSON objects, and at least one.")
    return records
