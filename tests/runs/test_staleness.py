"""A run is never stale, and a function that does the same again resumes its run."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import workbench as wb
from tests.fakes import Scripted
from workbench import texts
from workbench.runs.labels import read_labels, save_label


@pytest.fixture
def data(books, tmp_path):
    rows = "".join(f"Count {n},SELECT count(*) + {n} FROM book\n" for n in range(12))
    (tmp_path / "own.csv").write_text(f"question,sql\n{rows}")
    return wb.load_dataset(tmp_path / "own.csv", db=books)


@pytest.fixture
def glossary(tmp_path):
    (tmp_path / "glossary").write_text("book")
    return tmp_path / "glossary"


@pytest.fixture
def counting(glossary):
    def counting(task, model):
        model(task.question)
        return f"SELECT count(*) + {task.question.split()[1]} FROM {glossary.read_text()}"

    return counting


def right(run):
    return sum(result.verdicts["ex"] for result in run.results)


def test_a_file_that_a_method_reads_is_seen_and_no_call_is_paid_twice(data, glossary, counting):
    model = Scripted("fine")
    run = partial(wb.run_questions, data, method=counting, model=model)
    first = run()
    save_label(first.id, 0, "mine")
    glossary.write_text("author")
    second = run()
    glossary.write_text("book")
    assert (right(first), right(second)) == (12, 0)
    assert run().id == first.id
    assert list(read_labels(first.id)) == [0]
    assert set(wb.list_runs()["id"]) == {first.id, second.id}
    assert len(model.requests) == 12


def test_stored_results_are_taken_unchecked_only_when_asked(data, glossary, counting):
    first = wb.run_questions(data, method=counting, model=Scripted("fine"))
    glossary.unlink()
    assert wb.run_questions(data, method=counting, model=Scripted("fine"), recheck=False) == first


def test_a_sweep_shows_no_unchecked_result_and_checks_again_when_run(data, glossary, counting):
    sweep = partial(wb.Sweep, data, method=counting, model=Scripted("fine"))
    done = sweep().run()
    assert right(done.runs()[0]) == 12
    glossary.write_text("author")
    assert sweep().runs() == [None]
    assert right(done.run().runs()[0]) == 0


def test_a_metric_is_taken_again(data, glossary):
    def length(example, prediction, db):
        return len(glossary.read_text())

    run = partial(wb.run_questions, data, sample=2, method="standard", model=Scripted("SELECT 1"), metrics=[length])
    first = run()
    assert run().id == first.id
    glossary.write_text("author")
    assert run().results[0].verdicts["length"] == 6


def test_a_stopped_run_is_resumed_as_the_same_run_and_a_stopped_check_gives_only_what_it_checked(data, counting):
    def stopping_at(count):
        watch = wb.Watch()
        stop = {"watch": watch, "on_progress": lambda progress: progress.done >= count and watch.stop.set()}
        return wb.run_questions(data, method=counting, model=Scripted("fine"), **stop)

    runs = [stopping_at(4), stopping_at(99), stopping_at(2)]
    assert [len(run.results) for run in runs] == [4, 12, 2]
    assert {run.id for run in runs} == set(wb.list_runs()["id"]) == {runs[0].id}


def test_a_budget_is_not_spent_on_stored_replies(data, counting):
    sweep = wb.Sweep(data, method=counting, model=Scripted(wb.Reply("fine", prompt_tokens=5000, completion_tokens=0)))
    done = [len(sweep.run(token_budget=21_000).runs()[0].results) for _ in range(2)]
    assert done == [4, 8]


def delete_rows(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("DELETE FROM book")


@pytest.mark.parametrize("damage", [delete_rows, lambda path: path.write_bytes(b"")])
def test_a_database_that_changes_during_a_run_gives_no_verdicts_until_it_is_restored(data, books, damage):
    whole = books.path.read_bytes()

    class Damaging(Scripted):
        def complete(self, request, watch):
            if len(self.requests) == 4:
                damage(books.path)
            super().complete(request, watch)
            return wb.Reply(f"SELECT {request.prompt.split()[-1]}")  # right only on an empty table

    run = partial(wb.run_questions, data, method="standard", model=Damaging(""))
    during = run()
    assert (len(during.results), len(during.failures)) == (4, 8)
    books.path.write_bytes(whole)
    after = run()
    assert (after.id, len(after.results), right(after)) == (during.id, 12, 0)


def test_the_digests_of_the_texts_are_those_that_ship():
    assert Path(texts.__file__).with_suffix(".json").read_text() == texts.listing(), "run: python -m workbench.texts"


EDITING = """
from pathlib import Path
import workbench as wb
from tests.runs.scripted import Scripted

def run():
    return wb.run_questions(sample=1, model=Scripted())

def shipped():
    return wb.Sweep("teaching", method="qdecomp_intercol", model="hf:HuggingFaceTB/SmolLM2-1.7B-Instruct").runs()

before = run()
assert shipped()[0].complete
for name in ("templates/api_docs.txt", "templates/stepwise.txt", "grounded/select.lark"):
    file = Path(wb.__file__).parent / "methods" / name
    text = file.read_text()
    file.write_text("// edited\\n" + text)
    after = run()
    assert after.id != before.id and shipped() == [None]
    assert "// edited" in after.results[0].prompt or name.endswith("lark")
    file.write_text(text)
    assert run().id == before.id
"""


@pytest.mark.slow
def test_an_edited_template_or_grammar_gives_a_new_run_at_once(tmp_path):
    root = Path(wb.__file__).parents[1]
    shutil.copytree(root / "workbench", tmp_path / "workbench")
    (tmp_path / "data").symlink_to(root / "data")
    subprocess.run(
        [sys.executable, "-c", EDITING], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(root)}, check=True
    )
