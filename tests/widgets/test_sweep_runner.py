import re

import pytest

import workbench as wb
from tests.runs.scripted import Scripted
from tests.widgets.acting import do, settle, text_of


def keys(runner):
    return re.findall(r'name="row-(\w+)"', runner.panel.html)


@pytest.fixture
def sweep():
    return wb.Sweep(model=Scripted(), sample=3, method=["standard", "cot"], shipped=False)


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
    assert words in runner.panel.background.error and len(sweep) == len(keys(runner)) == 2


def test_a_row_of_a_users_method_can_be_varied():
    def mine(task, model):
        return "SELECT 1"

    sweep = wb.Sweep(model=Scripted(), sample=2, method=mine)
    do(wb.SweepRunner(sweep), "add", **{"add-shots": "1, 2"})
    assert [cell.settings["method"] for cell in sweep.cells] == [mine] * 3


@pytest.mark.parametrize("kind", ["questions", "corrections"])
@pytest.mark.slow
def test_inspect_shows_the_rows_figure_and_marks_an_oracle(kind):
    sweep = wb.Sweep(model=Scripted(), sample=4, kind=kind).run()
    runner = wb.SweepRunner(sweep)
    figure = re.search(r"[\d.]+%", text_of(runner))[0]
    do(runner, "inspect", keys(runner)[0])
    inspector = runner.children[1]
    text = settle(inspector)
    inspector.close()
    assert f"{figure} right" in text and "by execution, official mode (Spider's rule)" in text
    assert ("oracle: saw the gold" in text) == ("oracle: saw the gold" in text_of(runner)) == (kind == "corrections")
