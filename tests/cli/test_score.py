import json

import pytest

import workbench as wb
from tests.fakes import chat_chunks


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


@pytest.mark.parametrize(("broken", "status"), [(1, 0), (8, 1)])
def test_score_fails_only_when_it_is_worse_than_the_baseline_beyond_noise(command, questions, tmp_path, broken, status):
    (tmp_path / "p.txt").write_text("SELECT 2\n" * broken + "SELECT 1\n" * (8 - broken))
    done = command("score", *questions, "--pred", tmp_path / "p.txt", "--baseline", "before")
    assert done.returncode == status, done.stderr
    assert done.stdout.splitlines()[-broken:] == [f"broken {n}: Question {n}?" for n in range(broken)]


def test_run_takes_a_database_and_a_baseline(command, questions, server):
    server.respond = lambda body: (200, chat_chunks("SELECT 2"))
    done = command("run", *questions, "--model", "openai:any", "--method", "standard", "--baseline", "before")
    assert "8 broken" in done.stdout, done.stderr
    assert done.returncode == 1


def test_a_baseline_on_other_examples_is_refused(command, questions, predictions):
    done = command("score", "--dataset", "teaching", "--pred", predictions, "--baseline", "before")
    assert "on other examples" in done.stderr
