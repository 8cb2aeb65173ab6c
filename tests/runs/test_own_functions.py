"""A user's method, selection and metric, wherever a name works."""

import json
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from functools import partial

import pytest

import workbench as wb
from tests.fakes import PROMPTING, Scripted, chat_chunks
from tests.runs import scripted
from workbench.runs.labels import read_labels, save_label
from workbench.runs.questions import answer_of, asked_with

DATA = scripted.DATA


def short(task, model):
    return wb.extract_sql(model(f"{task.schema}\n{task.evidence}\n{task.question}", max_tokens=30, stop=";").text)


def nearest(task, pool, k):
    return [5, 7]


def length(example, prediction, db):
    return len(prediction)


def test_a_method_gets_the_task_and_its_calls_are_streamed_and_counted(books):
    def two_tries(task, model):
        assert not any("gold" in name or name == "sql" for name in vars(task))
        model("first", temperature=0.5, draw=1)
        return ["Count them."], short(task, model)

    model, streamed = Scripted("SELECT 1", "SELECT count(*) FROM book"), []
    answer = wb.ask("How many?", books, two_tries, model, evidence="A fact.", watch=wb.Watch(streamed.append))
    assert (answer.sql, answer.steps, len(answer.calls)) == ("SELECT count(*) FROM book", (wb.Step("Count them."),), 2)
    assert answer.prompt.endswith("A fact.\nHow many?") and streamed[-1] == answer.sql
    assert [(each.temperature, each.draw, each.stop) for each in model.requests] == [(0.5, 1, ()), (0, 0, (";",))]


def test_revising_hands_the_kept_steps_to_the_method(books):
    def echo(task, model):
        return [*task.steps, *["More."] * (not task.final)], f"SELECT {len(task.steps)}"

    answer = wb.ask("How many?", books, echo)
    assert str(answer.revise(["A.", "B."])) == "1. A.\n2. B.\n3. More.\nSELECT 2"
    assert str(answer.revise(["A."], final=True)) == "1. A.\nSELECT 1"


@pytest.mark.parametrize("returned", [wb.Reply("SELECT 1"), 3, ("steps", "SELECT 1"), ([], 3)])
def test_what_a_method_may_return_is_said(books, returned):
    with pytest.raises(wb.WorkbenchError, match=r"returns SQL, None or \(steps, sql\)"):
        wb.ask("How many?", books, lambda task, model: returned)


def test_stop_gets_through_a_method_that_catches_everything(books):
    def careless(task, model):
        try:
            return short(task, model)
        except Exception:
            return None

    watch = wb.Watch()
    watch.stop.set()
    with pytest.raises(wb.WorkbenchError, match="Stopped"):
        wb.ask("How many?", books, careless, Scripted("SELECT 1"), watch=watch)


@pytest.mark.parametrize("name", PROMPTING)
def test_ours_can_be_wrapped_and_send_the_same_prompts(name, no_live_model):
    question, db = DATA[0].question, DATA.database(DATA[0].db_id)
    ours = wb.ask(question, db, name, evidence="")
    wrapped = wb.ask(question, db, lambda task, model: getattr(wb.methods, name)(task, model))
    assert (wrapped.sql, wrapped.steps, wrapped.prompt, wrapped.source) == (
        ours.sql,
        ours.steps,
        ours.prompt,
        "recorded",
    )


@pytest.mark.parametrize("name", wb.methods.METHODS)
def test_evidence_and_decoding_reach_every_call_of_every_method(name, books):
    model = Scripted("1. Count.\nSELECT 1")
    wb.ask("How many?", books, name, model, evidence="Old means before 2010", decoding={"max_tokens": 77, "top_k": 3})
    assert all("Old means before 2010" in each.prompt for each in model.requests)
    assert {(each.max_tokens, each.extra["top_k"]) for each in model.requests} == {(77, 3)}


def test_fresh_asks_again_and_replaces_the_cached_reply(server, books):
    ask = partial(wb.ask, "How many?", books, short, "openai:m", decoding={"top_k": 3})
    assert [ask().source, ask().source] == ["live", "cached"] and server.bodies[0]["top_k"] == 3
    server.respond = lambda body: (200, chat_chunks("SELECT 2"))
    assert [ask(fresh=True).sql, ask().sql, len(server.bodies)] == ["SELECT 2", "SELECT 2", 2]


def test_a_selection_chooses_by_position_and_a_wrong_one_is_named(books):
    pool = wb.load_dataset("teaching", "train")
    answer = wb.ask("How many?", books, "standard", Scripted("SELECT 1"), selection=nearest)
    assert [each.question for each in answer.demonstrations] == [pool[5].question, pool[7].question]
    for wrong in ([pool[0]], [len(pool)], None):
        with pytest.raises(wb.WorkbenchError, match="returns positions in the pool"):
            wb.ask("How many?", books, model=Scripted(""), selection=lambda task, pool, k, given=wrong: given)


def test_a_vote_keeps_the_commonest_result_and_failures_have_no_say(books):
    queries = ["SELECT 1", "SELECT nothing", "SELECT count(*) FROM book", "SELECT nothing", "SELECT 2 + 2"]
    model = Scripted(*queries)
    answer = wb.ask("How many?", books, wb.methods.vote("standard", samples=5), model)
    assert answer.sql == answer.reply == queries[2]
    assert [(each.temperature, each.draw) for each in model.requests] == [(0, 0), *((0.7, n) for n in range(1, 5))]


def test_runs_sweeps_tables_and_figures_take_all_three():
    model = scripted.Scripted()
    sweep = wb.Sweep(DATA, sample=6, model=model, method=["qdecomp", short], selection=nearest, metrics=[length]).run()
    table, (ours, own) = sweep.table(), sweep.runs()
    assert list(table.index) == ["qdecomp", "short"] and len(model.asked) == 12
    assert table.loc["short", "length"] == round(own.frame()["prediction"].str.len().mean(), 3)
    assert list(sweep.table("length")) == ["status", "length", "length low", "length high"]
    assert wb.plot_sweep(sweep, "length").axes[0].get_title() == "length"
    paired = wb.tabulate_runs([ours, own], length)
    assert paired["gain"].tolist() == [0, 0] and wb.plot_runs(paired).axes[0].get_xlabel().startswith("Mean")
    assert wb.compare_runs(ours, own).examples == 6
    assert (
        answer_of(own.results[0], DATA, asked_with(own) | {"model": model}).revise([]).sql == own.results[0].prediction
    )


def test_a_new_metric_takes_the_stored_or_shipped_predictions(no_live_model):
    model = scripted.Scripted()
    plain = wb.run_questions(DATA, sample=4, model=model)
    with_metric = wb.run_questions(DATA, sample=4, model=model, metrics=[length])
    other = wb.run_questions(DATA, sample=4, model=model, metrics=lambda example, prediction, db: 2)
    assert len(model.asked) == 4 and len({plain.id, with_metric.id, other.id}) == 3
    assert other.results[0].verdicts == {**plain.results[0].verdicts, "lambda": 2}


def test_two_functions_of_one_name_keep_their_own_rows():
    sweep = wb.Sweep(DATA, sample=2, method=[lambda task, model: "SELECT 1", lambda task, model: "SELECT 2"]).run()
    assert len(sweep.table()) == 2 and [run.results[0].prediction for run in sweep.runs()] == ["SELECT 1", "SELECT 2"]


def test_a_function_named_like_ours_is_not_answered_by_our_results():
    def qdecomp(task, model):
        return None

    assert wb.Sweep(DATA, method=["qdecomp", qdecomp]).table()["status"].to_dict()["qdecomp (yours)"] == "not run"


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("role", ["method", "selection", "metrics"])
def test_an_error_in_a_function_is_raised_and_no_answer_is_stored(role, workers):
    def broken(*arguments):
        return {}["missing"]

    with pytest.raises(KeyError, match="missing") as raised:
        wb.run_questions(DATA, sample=3, model=scripted.Scripted(), workers=workers, **{role: broken})
    assert raised.traceback[-1].name == "broken" and wb.list_runs().empty


def test_a_run_passes_each_example_its_own_evidence(books, tmp_path):
    record = {"db_id": "books", "question": "Old books?", "query": "SELECT 1", "evidence": "Old means before 2010"}
    (tmp_path / "own.json").write_text(json.dumps([record]))
    data = wb.load_dataset(tmp_path / "own.json", db=books)
    sweep = wb.Sweep(data, model=Scripted("SELECT 1"), evidence=[True, False]).run()
    assert [record["evidence"] in run.results[0].prompt for run in sweep.runs()] == [True, False]
    assert list(sweep.table().index) == ["with evidence", "no evidence"]


def test_a_fresh_run_asks_again_and_leaves_the_earlier_one(server):
    run = partial(wb.run_questions, DATA, sample=3, model="openai:m")
    first = run()
    server.respond = lambda body: (200, chat_chunks("SELECT 2"))
    second = run(fresh=True)
    assert [each.results[0].prediction for each in (wb.load_run(first.id), second)] == ["SELECT 1", "SELECT 2"]
    assert run() == second == wb.Sweep(DATA, sample=3, model="openai:m").runs()[0] and len(server.bodies) == 6
    assert run(fresh=True).settings["repeat"] == 2 and len(server.bodies) == 9


@pytest.mark.slow
def test_runs_are_named_exported_with_labels_and_deleted(tmp_path, monkeypatch):
    run = wb.run_questions(DATA, sample=2, model=scripted.Scripted(), name="v1.2 try")
    with pytest.raises(wb.WorkbenchError, match="Choose another name"):
        wb.run_questions(DATA, sample=3, model=scripted.Scripted(), name="v1.2 try")
    save_label(run.id, run.results[0].index, "mine", "a note")
    labels = read_labels(run.id)
    wb.load_run("v1.2 try").export(tmp_path / "with.json", labels=True)
    run.export(tmp_path / "without.json")
    head = json.loads((tmp_path / "without.json").read_text())
    assert (head["workbench"], head["settings"]["fingerprint"]) == (run.version, DATA.fingerprint)
    assert "labels" not in head
    wb.delete_run("v1.2 try")
    assert wb.list_runs().empty and not read_labels(run.id)
    subprocess.run([sys.executable, "-m", "workbench", "run", "import", tmp_path / "with.json"], check=True)
    assert read_labels(wb.load_run("v1.2 try").id) == labels


def test_many_unusable_replies_are_told_beside_the_accuracy():
    sweep = wb.Sweep(DATA, sample=4, model=Scripted(wb.Reply("Let me think", cut_off=True))).run()
    (run,) = sweep.runs()
    remark = "Of 4 replies, 4 were cut off at the length limit and 4 hold no SQL."
    shown = [run.summary(), run._repr_html_(), sweep.table()._repr_html_(), repr(wb.tabulate_runs([run]))]
    assert all(remark in each for each in shown)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_changed_rows_give_a_new_run(journal, books, tmp_path):
    (tmp_path / "own.csv").write_text("question,sql\nHow many?,SELECT count(*) FROM book\n")
    with closing(sqlite3.connect(books.path, isolation_level=None)) as writer:
        writer.execute(f"PRAGMA journal_mode = {journal}")
        data = wb.load_dataset(tmp_path / "own.csv", db=books)
        run = partial(wb.run_questions, data, model=Scripted("SELECT 4"))
        before = run()
        assert run().id == before.id
        writer.execute("DELETE FROM book WHERE year IS NULL")
        assert wb.Sweep(data, model=Scripted("")).runs() == [None]
        assert [each.results[0].verdicts["ex"] for each in (before, run())] == [1, 0]


IDEAS = """
import workbench as wb
from helpers import TABLE

def mine(task, model):
    return f"SELECT count(*) FROM {TABLE}"

def first(task, pool, k):
    return range(k)

def length(example, prediction, db):
    return len(prediction)

def broken(task, model):
    return 1 / 0
"""


@pytest.mark.slow
def test_commands_take_a_file_and_a_function(command, tmp_path, books):
    ideas = tmp_path / "my ideas.py"
    ideas.write_text(textwrap.dedent(IDEAS))
    (tmp_path / "helpers.py").write_text("TABLE = 'book'")
    asked = command("ask", "How many?", "--db", books.path, "--method", f"{ideas}:mine")
    assert asked.stdout == "SELECT count(*) FROM book\n"
    options = ["--method", f"{ideas}:mine", "--selection", f"{ideas}:first", "--metrics", f"{ideas}:length"]
    ran = command("run", "--dataset", "teaching", "--sample", 2, *options, "--name", "mine")
    assert "length    25.000" in ran.stdout, ran.stderr
    failed = command("run", "--dataset", "teaching", "--method", f"{ideas}:broken")
    assert failed.returncode == 1 and "return 1 / 0" in failed.stderr and "workbench/" not in failed.stderr
    assert command("run", "name", "mine", "better").returncode == command("run", "delete", "better").returncode == 0
    assert wb.list_runs().empty
