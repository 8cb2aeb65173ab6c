"""Finding the predicted queries in JSON and CSV, where the gold query often lies in the next field."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from workbench.datasets.dataset import ID_FIELDS
from workbench.errors import DatasetError

KEY = "key"  # stands for the keys of a JSON object
NUMBERING = (KEY, "index", *ID_FIELDS)

_PREDICTION_NAME = re.compile(r"(sql_|query_)?(pred(ict(ed|ion)?)?s?|generated|output)(_?(sql|query|text))?")
_QUERY_NAMES = ("sql", "query")
_GOLD_NAME = re.compile(r"gold|ground|truth|target|expected|reference|label|^gt(_|$)")
_QUESTION_NAMES = ("question", "utterance", "spidersynquestion")
_DATABASE_NAMES = ("db", "db_name", "database", "database_id")
# What a system did on the way. These hold drafts, so the prediction is not looked for in them.
_HISTORY_NAMES = ("trace", "messages")
_QUERY = re.compile(r"\s*(select\b|with\b.*\bselect\b)", re.IGNORECASE | re.DOTALL)
_SELECT = re.compile(r"\bselect\b", re.IGNORECASE)
_DELIMITERS = ",;\t"

Row = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """One prediction, with all that its row says of the question that it answers."""

    sql: str
    db_id: str = ""
    database: str = ""  # from a field of another name
    question: str = ""
    ids: Mapping[str, str] = field(default_factory=dict)  # by the name of the field
    record: Mapping[str, Any] = field(default_factory=dict)  # the whole row or object


def entries_of_json(content: Any, source: str, system: str | None = None) -> list[Entry]:
    keys: list[str] = []
    if isinstance(content, dict):
        content = {str(key): value for key, value in content.items()}
        lists = [value for name, value in content.items() if isinstance(value, list) and name not in _HISTORY_NAMES]
        if all(re.fullmatch(r"\D*\d+", key) for key in content):  # positions or ids, such as 7 or local007
            keys = sorted(content, key=lambda key: (len(key), key))
            content = [content[key] for key in keys]
        else:
            content = lists[0] if len(lists) == 1 and not _is_a_record(content) else [content]
    if not isinstance(content, list):
        raise DatasetError(f"{source} should hold a list of queries, or of objects with a 'prediction' field.")
    items = [turn for item in content for turn in _turns(item)]
    if any(isinstance(item, dict) for item in items):
        entries = _entries([item if isinstance(item, dict) else {} for item in items], source, system)
    else:
        entries = [Entry(_as_text(item)) for item in items]
    if len(keys) != len(entries):  # they number dialogues, or there are none
        return entries
    return [replace(entry, ids={**entry.ids, KEY: key}) for key, entry in zip(keys, entries, strict=True)]


def entries_under_header(text: str, path: Path) -> list[Entry] | None:
    """None unless a line above the first query names a column of predictions."""
    lines = text.split("\n")
    for at, line in enumerate(takewhile(lambda line: not _SELECT.search(line), lines)):
        names = [_name(cell.strip('" ')) for cell in re.split(f"[{_DELIMITERS}]", line)]
        if any(_PREDICTION_NAME.fullmatch(name) or name in _QUERY_NAMES for name in names):
            delimiter = csv.Sniffer().sniff(line, _DELIMITERS).delimiter if names[1:] else ","
            header, *table = _cells("\n".join(lines[at:]), delimiter, path)
            return _entries(_rows([name.strip() for name in header], table, path), path.name)
    return None


def entries_without_header(text: str, path: Path, db_ids: Collection[str]) -> list[Entry] | None:
    """A spreadsheet's column of queries, alone or beside a column of db_ids; None for plain lines."""
    db_id = "|".join(map(re.escape, db_ids))
    beside = re.search(rf"(?m)^(?:{db_id})([{_DELIMITERS}])|([{_DELIMITERS}])(?:{db_id})$", text)
    table = _cells(text, beside[1] or beside[2] if beside else ",", path)
    columns = list(zip(*table, strict=True)) if len(set(map(len, table))) == 1 else []
    names = [column for column in columns if all(cell.strip() in db_ids for cell in column)]
    queries = [column for column in columns if any(map(is_query, column))]
    if len(names) == len(queries) == 1:
        return [Entry(sql, name.strip()) for sql, name in zip(queries[0], names[0], strict=True)]
    return list(map(Entry, columns[0])) if len(columns) == 1 else None


def is_query(text: str) -> bool:
    return _QUERY.match(text) is not None


def id_text(value: object) -> str:
    """An id as text. A spreadsheet may have turned 7 into 7.0."""
    text = str(value).strip() if isinstance(value, str | int | float) and value == value else ""
    return re.sub(r"^(\d+)\.0+$", r"\1", text)


def _is_a_record(content: Row) -> bool:
    return any(is_query(_as_text(value)) for name, value in content.items() if name in _QUERY_NAMES)


def _turns(item: Any) -> list[Any]:
    if isinstance(item, dict) and isinstance(turns := item.get("interaction") or item.get("turns"), list):
        return [turn for turn in turns if not (isinstance(turn, dict) and turn.get("isUser"))]
    return item if isinstance(item, list) else [item]


def _cells(text: str, delimiter: str, path: Path) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise DatasetError(f"{path.name} cannot be read as CSV: {error}.") from None
    # A lone "" is how CSV writes an empty prediction; other rows without text are padding.
    return [cells for cells in rows if cells == [""] or any(cell.strip() for cell in cells)]


def _rows(header: list[str], table: list[list[str]], path: Path) -> list[Row]:
    names = list(map(_name, header))
    for name in filter(None, names):
        if names.count(name) > 1:
            raise DatasetError(f"{path.name} has two columns named {name!r}. Rename or delete one.")
    width = max(position for position, name in enumerate(header, 1) if name)
    for number, cells in enumerate(table, 1):
        if any(cell.strip() for cell in cells[width:]):
            raise DatasetError(f"Row {number} of {path.name} has more fields than its header. Put queries in quotes.")
    return [dict(zip(header, cells, strict=False)) for cells in table if len(header) == 1 or cells != [""]]


def _entries(records: list[Row], source: str, system: str | None = None) -> list[Entry]:
    if not records:
        return []
    rows = [_named({name: value for name, value in each.items() if name not in _HISTORY_NAMES}) for each in records]
    is_a_trace = any(name in record for record in records for name in _HISTORY_NAMES)
    name = _prediction_field(rows, source, system, is_a_trace)

    def first(row: Row, names: Collection[str]) -> str:
        return next(filter(None, (_as_text(row.get(name)).strip() for name in names)), "")

    return [
        Entry(
            _as_text(row.get(name)),
            first(row, ["db_id"]),
            first(row, _DATABASE_NAMES),
            first(row, _QUESTION_NAMES),
            {each: text for each in NUMBERING if each != KEY and (text := id_text(row.get(each)))},
            record,
        )
        for row, record in zip(rows, records, strict=True)
    ]


def _prediction_field(rows: list[Row], source: str, system: str | None, is_a_trace: bool) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    with_queries = [name for name in names if any(is_query(_as_text(row.get(name))) for row in rows)]
    not_gold = [name for name in with_queries if not _GOLD_NAME.search(name) and name != "question"]
    # A nested field's name is its path, such as predictions/SYSTEM/predicted_sql.
    named = [name for name in names if _PREDICTION_NAME.fullmatch(name.rpartition("/")[2])]
    within = [name for name in not_gold if "/" in name and _PREDICTION_NAME.fullmatch(name.partition("/")[0])]
    candidates = (
        [name for name in named if name in with_queries]
        or within
        or [name for name in names if is_a_trace and name == "sql"]
        or named
        or not_gold
        or [name for name in names if name in _QUERY_NAMES]
    )
    if system is not None:
        candidates = [name for name in with_queries if f"/{_name(system)}/" in f"/{name}/"]
        candidates = [name for name in candidates if name in named] or candidates
    if len(candidates) != 1:
        raise DatasetError(
            f"Cannot tell which field of {source} holds the predictions ({', '.join(candidates or names)}). "
            f"Name exactly one of them 'prediction', or add the field's or system's name to the path: {source}#NAME."
        )
    return candidates[0]


def _named(record: Row, prefix: str = "") -> Row:
    """Nested objects and lists are laid flat."""
    flat: Row = {}
    for key, value in record.items():
        inner = dict(zip(map(str, count()), value, strict=False)) if isinstance(value, list) else value
        name = prefix + _name(str(key))
        flat |= _named(inner, f"{name}/") if isinstance(inner, dict) and inner else {name: value}
    return flat


def _name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""
