"""Committed results, scored again from their predictions. `benchmarks/rejudge.py` corrects their files.

Every verdict on the real database is checked. A test suite takes far longer, so `ts` is checked on every tenth example.
"""

import runpy
from functools import cache
from pathlib import Path

import pytest

import workbench as wb
from workbench.captioning.metrics import sentence_bleu
from workbench.datasets.predictions import Prediction
from workbench.metrics.scorer import Scorer
from workbench.runs.judging import Judge
from workbench.runs.loading import shipped_results

pytestmark = pytest.mark.slow
LISTED = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/results.py"))["RESULTS"]


@pytest.fixture
def run(name, request, monkeypatch):
    if not name.startswith("teaching"):
        monkeypatch.setenv("WORKBENCH_DATASETS", str(request.getfixturevalue("shared") / "datasets"))
    return wb.load_run(name)


@pytest.fixture(scope="module")
def suites_home(tmp_path_factory):
    return tmp_path_factory.mktemp("suites")


@cache
def judge_of(path, split):
    return Judge(wb.load_dataset(path, split))


@cache
def without_a_suite(judge, db_id):
    return Scorer.of(judge.dataset, db_id, judge.dataset.rule, judge.metrics - {"ts"})


@cache
def verdicts(judge, index, sql):
    """Kept, since many runs give the same query for a question."""
    example = judge.dataset[index]
    if index % 10 == 0:
        return judge.result(example, sql).verdicts
    return without_a_suite(judge, example.db_id).scores([(example, Prediction(sql or ""))])[0].numbers


@pytest.mark.parametrize("name", shipped_results())
def test_a_committed_result_scores_the_same_again(run, suites_home, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(suites_home))  # so that a gold's databases are generated once
    data = run.dataset()
    assert run.complete
    for result in run.results:
        example = data[result.index]
        if run.kind == "captions":  # its other metrics need three models
            bleu, _ = sentence_bleu(result.prediction or "", [example.question, *example.captions])
            assert round(bleu, 4) == result.verdicts["bleu"], result.index
        elif run.kind != "caption set":  # which keeps no predicted query
            again = verdicts(judge_of(data.path, data.split), result.index, result.prediction)
            assert {"ts": result.verdicts["ts"], **again} == result.verdicts, result.index


def test_the_command_that_makes_the_results_lists_each_with_its_settings():
    assert shipped_results().keys() <= LISTED.keys()
    for name in shipped_results().keys() & LISTED.keys():
        if LISTED[name].get("kind") != "caption set":
            assert [run.id for run in wb.Sweep(**LISTED[name]).runs(recheck=False)] == [wb.load_run(name).id], name
