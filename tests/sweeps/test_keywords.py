from dataclasses import dataclass
from functools import partial

import pytest

import workbench as wb


def pipeline(task, model, repair=True, tables=()):
    return f"SELECT {int(repair)}"


def make(drafts):
    log = []

    def drafting(task, model):
        log.append(task.question)
        return f"SELECT {drafts}"

    return drafting


@dataclass
class Agent:
    turns: int

    def __call__(self, task, model):
        return None


def test_a_sweep_varies_a_methods_keyword_and_is_labelled_by_it():
    sweep = wb.Sweep(sample=2, method=pipeline, repair=[True, False]).run()
    assert [run.results[0].prediction for run in sweep.runs()] == ["SELECT 1", "SELECT 0"]
    assert sweep.table()["status"].to_dict() == {"repair=True": "done", "repair=False": "done"}
    assert [text.get_text() for text in wb.plot_sweep(sweep).axes[0].get_yticklabels()] == list(sweep.table().index)


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({"method": [make(1), make(4)]}, ["drafting, drafts=1", "drafting, drafts=4"]),
        ({"method": [make({"n": 1}), make({"n": 2})]}, ["drafting, drafts={'n': 1}", "drafting, drafts={'n': 2}"]),
        ({"method": [lambda task, model, k=k: None for k in "ab"]}, ["lambda, k='a'", "lambda, k='b'"]),
        ({"method": [Agent(1), Agent(2)]}, ["Agent, turns=1", "Agent, turns=2"]),
        ({"method": [partial(pipeline, repair=False), "cot"]}, ["pipeline(repair=False)", "cot"]),
        ({"method": pipeline, "repair": [0, 1], "seed": [0, 1]}, ["repair=0", "repair=1"]),
        ({"method": pipeline, "tables": [["a/b"], None]}, ["tables=['a/b']", "tables=None"]),
        ({"method": pipeline, "repair": False, "shots": [1, 2]}, ["1 shot", "2 shots"]),
        ({"method": [make(1), make(1), "cot"]}, ["drafting, version 1", "drafting, version 2", "cot"]),
        ({"model": ["openai:a/m", "openai:b/m"]}, ["m, version 1", "m, version 2"]),
    ],
)
def test_rows_are_named_by_what_tells_them_apart(settings, labels):
    assert list(wb.Sweep(**settings).table().index) == labels


def test_closures_keep_their_labels_once_they_have_run():
    sweep = wb.Sweep(sample=2, method=[make(1), make(4)]).run()
    assert list(sweep.table().index) == ["drafting, drafts=1", "drafting, drafts=4"]
    assert [title.rpartition(", ")[2] for title in wb.tabulate_runs(sweep.runs()).index] == ["drafts=1", "drafts=4"]


def test_a_keyword_that_the_method_lacks_is_refused():
    with pytest.raises(wb.WorkbenchError, match="'mend' is not a setting"):
        wb.Sweep(method=pipeline, mend=[True, False])


def test_a_changed_function_has_no_result_until_it_is_run():
    wb.Sweep(sample=1, method=make(1)).run()
    assert wb.Sweep(sample=1, method=make(2)).runs() == [None]
