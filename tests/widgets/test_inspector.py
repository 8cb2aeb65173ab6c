import json
from html.parser import HTMLParser

import pytest

import workbench as wb
from tests.runs.scripted import Scripted

MARKUP = "<script>alert(1)</script><img src=x>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def act(inspector, action=None, argument="", **fields):
    """Do what a click does, wait for it, and give the text on show."""
    panel = inspector.panel
    if action:
        panel.act(action, str(argument), fields)
    assert panel.task.wait(60) and panel.exporting.wait(60)
    return Page(panel.html).text


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inspectors = []

    def open_on(*arguments, **options):
        inspectors.append(wb.Inspector(*arguments, **options))
        act(inspectors[-1])
        return inspectors[-1]

    yield open_on
    for inspector in inspectors:
        inspector.panel.survey.stop()


@pytest.fixture
def odd_run(tmp_path, make_database):
    """Markup in a question, a name, a value and a prediction."""
    make_database(f"CREATE TABLE t (\"{MARKUP}\" TEXT, n INT); INSERT INTO t VALUES ('{MARKUP}', 1);", "odd.sqlite")
    example = {"db_id": "odd", "question": MARKUP, "query": "SELECT * FROM t"}
    (tmp_path / "dev.json").write_text(json.dumps([example] * 15))
    (tmp_path / "p.txt").write_text(f"SELECT * FROM t WHERE n = '{MARKUP}'\n" * 14 + "SELECT\n")
    return wb.run_of_predictions(tmp_path / "p.txt", tmp_path)


def test_it_opens_on_recorded_replies_to_the_bundled_set(opened):
    inspector = opened()
    assert inspector.inspection.run.complete and inspector.inspection.dataset.name == "teaching"
    assert f"{len(inspector.inspection.select())} of 24 wrong" in act(inspector)


def test_markup_stays_text_in_the_widget_and_the_report(opened, odd_run, tmp_path):
    inspector = opened(odd_run)
    act(inspector, "label", 0, label=MARKUP)
    act(inspector, "note", 0, note=f"</textarea>{MARKUP}")
    inspector.export(tmp_path / "report.html")
    for page in (Page(inspector.panel.html), Page((tmp_path / "report.html").read_text(encoding="utf-8"))):
        assert not page.tags & {"script", "img", "link"}
        assert f"</textarea>{MARKUP}" in page.text and "SELECT *\nFROM t\nWHERE n" in page.text


def test_next_goes_on_from_an_example_that_a_label_took_off_the_list(opened, odd_run):
    inspector = opened(odd_run)
    assert inspector.panel.survey.wait(60)
    act(inspector, "cause", inspector.inspection.cause(0))
    assert "page 2 of 2" in act(inspector, "open", 12)
    act(inspector, "label", 12, label="wrong gold")
    assert "13 of 13" in act(inspector, "step", 1) and inspector.panel.case.example.index == 13
    assert "No example passes" in act(inspector, "filter", text="nothing has this")


def test_saving_a_proof_exporting_and_the_same_in_python(opened, odd_run, tmp_path):
    inspector = opened(odd_run)
    assert "Saved" in act(inspector, "save_counterexample", "sqlite")
    assert wb.Database(next(tmp_path.glob("counterexample-*"))).fetch("SELECT count(*) FROM t").rows == [(1,)]
    code, names = act(inspector).partition("The same in Python")[2].strip(), {}
    exec(code, names)
    assert names["diagnosis"] == inspector.panel.case.diagnosis
    act(inspector, "export", "csv")
    assert len(next(tmp_path.glob("inspection-*.csv")).read_text().splitlines()) == 16
    with pytest.raises(wb.WorkbenchError, match=r"\.csv or an \.html"):
        inspector.export(tmp_path / "odd.sqlite")


def test_a_file_that_cannot_be_opened_leaves_the_run_on_show(opened, odd_run):
    inspector = opened(odd_run)
    text = act(inspector, "file", path="p.txt", dataset="teaching", split="dev")
    assert "15 predictions, but teaching dev has 24" in text and "15 of 15 wrong" in text
    assert "name its data set" in act(inspector, "file", path="p.txt", dataset="", split="dev")


def test_the_studio_opens_on_the_stored_answer_without_asking_again(opened):
    model = Scripted()
    run = wb.run_questions(model=model, shots=1, seed=2, sample=6)
    inspector = opened(run, model=model)
    index = inspector.panel.case.example.index
    act(inspector, "correct")
    answer = inspector.children[1].answer
    assert (answer.sql, len(model.asked)) == (inspector.inspection.result(index).prediction, 6)
    assert answer.revise([]).prompt == answer.prompt
    act(inspector, "back")
    assert len(inspector.children) == 1
