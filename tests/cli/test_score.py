import json
from dataclasses import replace

import pytest

import workbench as wb
from tests.fakes import chat_chunks
from workbench.cli import app


def in_process(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture
def predictions(tmp_path):
    golds = [" ".join(example.sql.split()) for example in wb.load_dataset("teaching")]
    (tmp_path / "pred.txt").write_text("\n".join(["DROP TABLE product", *golds[1:]]))
    return tmp_path / "pred.txt"


def test_prints_the_accuracy_and_writes_verdicts_and_settings(command, predictions, tmp_path):
    done = command(
        "score", "--dataset", "teaching", "--pred", predictions, "--mode", "strict", "--out", tmp_path / "s.csv"
    )
    assert done.returncode == 0, done.stderr
    assert "strict mode" in done.stdout
    assert done.stdout.splitlines()[-1].split() == ["all", "24", "95.8", "95.8", "95.8"]
    header, first, second, *_ = (tmp_path / "s.csv").read_text().splitlines()
    assert (header, first[-6:], second[-6:]) == ("index,db_id,hardness,ex,em,ts", ",0,0,0", ",1,1,1")
    assert json.loads((tmp_path / "s.settings.json").read_text())["mode"] == "strict"


@pytest.mark.parametrize(("option", "words"), [("--metrics", "is not a metric"), ("--out", "overwrite")])
def test_a_bad_option_gets_one_line(command, predictions, option, words):
    done = command("score", "--dataset", "teaching", "--pred", predictions, option, predictions)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert words in done.stderr


@pytest.fixture
def questions(books, tmp_path):
    """Eight questions with one answer, and the options that name them."""
    (tmp_path / "mine.csv").write_text("question,query\n" + "".join(f"Question {n}?,SELECT 1\n" for n in range(8)))
    wb.run_of_predictions(["SELECT 1"] * 8, wb.load_dataset(tmp_path / "mine.csv", db=books), name="before")
    return "--dataset", tmp_path / "mine.csv", "--db", books.path


def test_score_lists_a_broken_question_and_passes_within_noise(command, questions, tmp_path):
    (tmp_path / "p.txt").write_text("SELECT 2\n" + "SELECT 1\n" * 7)
    done = command("score", *questions, "--pred", tmp_path / "p.txt", "--baseline", "before")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "broken 0: Question 0?"


def test_score_fails_when_it_is_worse_than_the_baseline_beyond_noise(questions, tmp_path):
    (tmp_path / "old.txt").write_text("SELECT 1\n" * 8)
    (tmp_path / "p.txt").write_text("SELECT 2\n" * 8)
    with pytest.raises(wb.WorkbenchError, match="worse than the baseline"):
        in_process("score", *questions, "--pred", tmp_path / "p.txt", "--baseline", tmp_path / "old.txt")


def test_run_takes_a_database_and_a_baseline(questions, server):
    server.respond = lambda body: (200, chat_chunks("SELECT 2"))
    with pytest.raises(wb.WorkbenchError, match="worse than the baseline"):
        in_process("run", *questions, "--model", "openai:any", "--method", "standard", "--baseline", "before")


def test_a_baseline_on_other_examples_is_refused(questions, predictions):
    with pytest.raises(wb.WorkbenchError, match="on other examples"):
        in_process("score", "--dataset", "teaching", "--pred", predictions, "--baseline", "before")


def test_a_baseline_that_was_judged_by_another_rule_is_scored_again(questions, books, tmp_path, capsys):
    data = replace(wb.load_dataset(tmp_path / "mine.csv", db=books), rule="spider")
    (tmp_path / "p.txt").write_text("SELECT 1.0000000000001\n" * 8)
    wb.run_of_predictions(tmp_path / "p.txt", data, name="old")
    in_process("score", *questions, "--pred", tmp_path / "p.txt", "--baseline", "old")
    assert "100.0% in the baseline" in capsys.readouterr().out
