"""Spider 2.0-lite's layout: a file of tasks, with folders of documents, databases and gold results beside it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.datasets.catalog import BENCHMARKS, SPIDER2, first_file
from workbench.datasets.dataset import Dataset, Example, GoldTable
from workbench.datasets.reading import read_records, read_text
from workbench.datasets.records import extras_of
from workbench.errors import DatasetError

# By the start of a task's id. All other tasks are on SQLite.
_CLOUD_ENGINES = {"bq": "BigQuery", "ga": "BigQuery", "sf": "Snowflake"}

Record = dict[str, Any]


def has_spider2_layout(record: Record) -> bool:
    return {"instance_id", "db", "external_knowledge"} <= record.keys()


def spider2_dataset(path: Path, split: str, records: Sequence[Record]) -> Dataset:
    """A task for BigQuery or Snowflake keeps its place, so that an example's index is its line in the file."""
    benchmark, gold = BENCHMARKS[SPIDER2], path.parent / "evaluation_suite" / "gold"
    criteria_file = gold / "spider2lite_eval.jsonl"
    criteria = {each.get("instance_id"): each for each in read_records(criteria_file)} if gold.is_dir() else {}
    examples, set_aside = [], {}
    for index, record in enumerate(records):
        if not all(isinstance(record.get(name), str) for name in ("instance_id", "db", "question")):
            raise DatasetError(f"Record {index + 1} of {path} needs text in 'instance_id', 'db' and 'question'.")
        task, question, fields = record["instance_id"], record["question"].strip(), extras_of(record)["fields"]
        if engine := _CLOUD_ENGINES.get(task[:2]):
            set_aside[index] = engine
            examples.append(Example(question, "", "", index, fields=fields))
            continue
        query, document = first_file(gold / "sql", (f"{task}.sql",)), record.get("external_knowledge")
        examples.append(
            Example(
                question,
                read_text(query).strip() if query else "",
                record["db"],
                index,
                evidence=read_text(path.parent / "resource/documents" / Path(document).name) if document else "",
                gold_tables=_gold_tables(gold / "exec_result", task, criteria[task]) if task in criteria else (),
                fields=fields,
            )
        )
    folder = Path(benchmark.database_folder)
    found = {
        db_id: first_file(path.parent, (f"{folder}/{db_id}.sqlite", f"{folder.parent}/{db_id}.sqlite"))
        for db_id in {example.db_id for example in examples}
    }
    present = {db_id: file for db_id, file in found.items() if file}
    return Dataset(SPIDER2, split, path, tuple(examples), present, rule=benchmark.rule, set_aside=set_aside)


def _gold_tables(folder: Path, task: str, criteria: Record) -> tuple[GoldTable, ...]:
    """`condition_cols` is one list of columns for all the tables, or a list for each."""
    plain = folder / f"{task}.csv"
    files = [plain] if plain.is_file() else sorted(folder.glob(f"{Path(task).name}_[a-z].csv"))
    given = [each for each in criteria.get("condition_cols") or () if each is not None]
    is_one_list = not given or not isinstance(given[0], list)
    lists = [given] * len(files) if is_one_list else given
    if len(lists) < len(files):
        raise DatasetError(f"{task} has {len(files)} gold tables in {folder}, but condition_cols for {len(lists)}.")
    checked = None
    if given and is_one_list and len(files) == 1 and files != [plain]:
        # For a lone ID_a.csv the evaluator takes the first number for the whole list, and 0 for an empty one.
        checked = (given[0],) if given[0] else ()
    return tuple(
        GoldTable(read_text(file), tuple(columns), not criteria.get("ignore_order"), checked)
        for file, columns in zip(files, lists, strict=False)
    )
