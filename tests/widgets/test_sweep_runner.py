import re
import sys

import pytest

import workbench as wb
from tests.runs.conftest import suites_built_once  # noqa: F401
from tests.runs.scripted import Scripted
from tests.sweeps.test_keywords import make, pipeline
from tests.sweeps.test_sweeps import refuse
from tests.widgets.acting import do, python_of, settle, text_of


def keys(runner):
    return re.findall(r'name="row-(\w+)"', runner.panel.html)


@pytest.fixture
def sweep():
    return new_sweep()


def new_sweep(model=None):
    return wb.Sweep(model=model or Scripted(), sample=3, method=["standard", "cot"], shipped=False)


def as_it_is(answer, example, watch):
    return [answer], {}


def test_an_added_row_reaches_the_table_and_figure_of_the_sweep_that_it_resembles(sweep):
    elsewhere = wb.Sweep("yelp", method="qdecomp")
    runner = wb.SweepRunner(sweep + elsewhere)
    do(runner, "add", **{"add-method": "qdecomp"})
    assert "What was finished is saved" in do(runner, "run", token_budget="1000000")
    assert sweep.table().loc["qdecomp", "status"] == "done" and len(elsewhere) == 1
    assert any("qdecomp" in label.get_text() for label in wb.plot_sweep(sweep).axes[0].get_yticklabels())
    do(runner, "remove", keys(runner)[-1])
    assert len(sweep) == 2 and len(keys(runner)) == 3
    do(runner, "take_back")
    assert len(sweep) == 3 and len(keys(runner)) == 4


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"dataset": "nowhere"}, "No row was added"),
        ({"method": "qdecomp, nope"}, "not a method"),
        ({"shots": "5000"}, "demonstrations"),
        ({"sample": "-3"}, "sample"),
        ({}, "in the list already"),
    ],
)
def test_a_row_that_is_refused_is_not_added(sweep, typed, words):
    runner = wb.SweepRunner(sweep)
    do(runner, "add", **{f"add-{name}": text for name, text in typed.items()})
    assert words in text_of(runner).partition("Workers")[0]
    assert re.findall(r'name="add-(\w+)"[^>]*aria-invalid="true"', runner.panel.html) == list(typed)
    assert len(sweep) == len(keys(runner)) == 2


def test_an_added_row_is_back_after_a_restart_and_resumes():
    watch = wb.Watch()
    before = new_sweep(Scripted(lambda index: watch.stop.set()))
    do(wb.SweepRunner(before), "add", **{"add-method": "qdecomp", "add-sample": "4"})
    before.of(before.cells[2:]).run(watch=watch)

    model = Scripted()
    runner = wb.SweepRunner(new_sweep(model))
    assert "1 of 4" in settle(runner)
    do(runner, "run")
    assert len(model.asked) == 3
    assert len(keys(wb.SweepRunner(runner.panel.sweep))) == 3
    assert len(keys(wb.SweepRunner(wb.Sweep(model=model, method="standard")))) == 1

    do(runner, "remove", keys(runner)[2])
    assert len(keys(wb.SweepRunner(new_sweep()))) == 2
    do(runner, "take_back")
    assert len(keys(wb.SweepRunner(new_sweep()))) == 3


def test_a_damaged_file_of_added_rows_is_named_and_kept(sweep, private_home):
    do(wb.SweepRunner(sweep), "add", **{"add-method": "qdecomp"})
    (path,) = (private_home / "sweeps").iterdir()
    path.write_text(damaged := path.read_text()[:-3])
    runner = wb.SweepRunner(new_sweep())
    assert f"{path} is damaged" in do(runner, "add", **{"add-shots": "1"})
    assert path.read_text() == damaged


def test_stored_results_of_a_users_method_are_shown_as_still_to_check():
    wb.Sweep(sample=2, method=pipeline).run()
    assert "2 of 2 stored" in text_of(wb.SweepRunner(wb.Sweep(sample=2, method=pipeline)))


@pytest.mark.parametrize(
    ("model", "budget", "cause"),
    [(Scripted(refuse), "", "Every call failed, so there is no result. The server"), (Scripted(), "5", "too small")],
)
def test_a_run_that_gives_nothing_says_why(model, budget, cause):
    runner = wb.SweepRunner(new_sweep(model))
    text = do(runner, "run", token_budget=budget, **{f"row-{keys(runner)[0]}": "on"})
    assert cause in text
    assert "What was finished is saved" not in text


def test_a_keyword_is_a_field_and_the_python_makes_the_same_rows(monkeypatch):
    notebook = {"pipeline": pipeline, "make": make}
    for name, value in notebook.items():
        monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
    sweep = wb.Sweep(sample=1, method=pipeline, repair=True, tables=[["a", "b"]])
    sweep += wb.Sweep(sample=1, method=[make(1), make(2)])
    runner = wb.SweepRunner(sweep)
    do(runner, "add", **{"add-repair": "False"})
    assert sweep.cells[-1].keywords == {"repair": False, "tables": ["a", "b"]}
    do(runner, **{f"row-{key}": "on" for key in keys(runner)})
    exec(python_of(runner), notebook)
    assert list(notebook["sweep"].table().index) == list(sweep.table().index)
    assert [run.results[0].prediction[-1] for run in notebook["sweep"].runs()] == ["1", "1", "2", "0"]


def test_a_row_of_a_users_method_can_be_varied():
    def mine(task, model):
        return "SELECT 1"

    sweep = wb.Sweep(model=Scripted(), sample=2, method=mine)
    do(wb.SweepRunner(sweep), "add", **{"add-shots": "1, 2"})
    assert [cell.settings["method"] for cell in sweep.cells] == [mine] * 3


@pytest.mark.parametrize("kind", ["questions", as_it_is])
@pytest.mark.slow
def test_inspect_shows_the_rows_figure_and_marks_an_oracle(kind):
    sweep = wb.Sweep(model=Scripted(), sample=4, kind=kind).run()
    runner = wb.SweepRunner(sweep)
    figure = re.search(r"[\d.]+%", text_of(runner))[0]
    do(runner, "inspect", keys(runner)[0])
    inspector = runner.children[1]
    text = settle(inspector)
    inspector.close()
    assert f"{figure} right" in text
    assert ("oracle: saw the gold" in text) == ("oracle: saw the gold" in text_of(runner)) == (kind is as_it_is)
