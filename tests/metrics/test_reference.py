"""Agreement with the official evaluator's recorded verdicts."""

import pandas as pd
import pytest

import workbench as wb

SYSTEMS = ["sft-codes-7b", "resdsql-3b-natsql", "dail-sql-gpt4", "din-sql-gpt4", "c3-chatgpt", "llama3-8b"]


@pytest.fixture(scope="module")
def spider(shared):
    return wb.load_dataset(shared / "datasets/spider")


@pytest.mark.parametrize("system", SYSTEMS)
def test_official_mode_gives_the_official_verdicts(shared, spider, system):
    reference = pd.read_csv(shared / f"reference/spider-dev/{system}.csv")
    predictions = shared / f"datasets/predictions/spider-dev/{system}.txt"
    scores = wb.score(spider, predictions, "official", "ex,em")
    assert scores["ex"].tolist() == reference["execution"].tolist()
    # The official parser reads a few texts that are not valid SQL, and may match them.
    differing = scores[(scores["em"] != reference["exact_match"]) & (reference["parsed"] == 1)]
    assert len(differing) <= 1
    strict = wb.score(spider, predictions, "strict", "ex") if len(differing) else scores
    assert set(strict.loc[differing.index, "outcome"]) <= {"error"}


@pytest.mark.parametrize(("name", "mode"), [("spider", "strict"), ("sparc", "official"), ("cosql", "strict")])
def test_every_valid_gold_matches_itself(shared, name, mode):
    data = wb.load_dataset(shared / "datasets" / name)
    # The comment makes it another text, which has to be run and compared like any prediction.
    scores = wb.score(data, [f"/**/ {example.sql}" for example in data], mode, "ex,em")
    valid = scores[scores["outcome"] != "gold_error"]
    assert len(valid) >= len(data) - 1
    assert valid[["ex", "em"]].all(axis=None)


BIRD_SYSTEMS = ["ta-gpt-4-turbo", "gpt-4", "llama3-70b", "gpt-3.5-turbo", "gpt-4-turbo", "llama3-8b", "mixtral-8x7b"]


@pytest.mark.slow
@pytest.mark.parametrize("system", BIRD_SYSTEMS)
def test_on_bird_official_mode_gives_birds_verdicts_and_soft_f1(shared, system):
    reference = pd.read_csv(shared / f"reference/bird-mini-dev/{system}.csv")
    predictions = shared / f"datasets/predictions/bird-mini-dev/{system}.json"
    # One prediction takes nearly BIRD's 30 seconds, and on a busy machine more.
    scores = wb.score(shared / "datasets/bird-mini-dev", predictions, metrics="ex,soft_f1", timeout=300)
    executed = scores.dropna(subset="ex")
    assert executed[["index", "ex"]].to_numpy().tolist() == reference[["index", "execution"]].to_numpy().tolist()
    assert executed["soft_f1"].tolist() == pytest.approx(reference["soft_f1"].tolist(), abs=1e-4)
    assert wb.summarize(scores, "difficulty").loc["all", ["count", "executed"]].tolist() == [500, 170]
