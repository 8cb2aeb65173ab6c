"""Every committed result, scored again from its predictions. A corrected verdict must be corrected in its file too."""

import runpy
from functools import cache
from pathlib import Path

import pytest

import workbench as wb
from workbench.captioning.metrics import sentence_bleu
from workbench.runs.judging import Judge
from workbench.runs.loading import shipped_results

pytestmark = pytest.mark.slow
LISTED = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/results.py"))["RESULTS"]


@pytest.fixture
def run(name, request, monkeypatch):
    if not name.startswith("teaching"):
        monkeypatch.setenv("WORKBENCH_DATASETS", str(request.getfixturevalue("shared") / "datasets"))
    return wb.load_run(name)


@cache
def judge_of(path, split):
    """Kept, so that each database's suite is generated once."""
    return Judge(wb.load_dataset(path, split))


@pytest.mark.parametrize("name", shipped_results())
def test_a_committed_result_scores_the_same_again(run):
    data = run.dataset()
    assert run.complete
    for result in run.results:
        example = data[result.index]
        if run.kind == "captions":  # its other metrics need three models
            bleu, _ = sentence_bleu(result.prediction or "", [example.question, *example.captions])
            assert round(bleu, 4) == result.verdicts["bleu"], result.index
        elif run.kind != "caption set":  # which keeps no predicted query
            again = judge_of(data.path, data.split).result(example, result.prediction)
            assert again.verdicts == result.verdicts, result.index


def test_the_command_that_makes_the_results_lists_each_with_its_settings():
    assert shipped_results().keys() <= LISTED.keys()
    for name in shipped_results().keys() & LISTED.keys():
        if LISTED[name].get("kind") != "caption set":
            assert [run.id for run in wb.Sweep(**LISTED[name]).runs()] == [wb.load_run(name).id], name
