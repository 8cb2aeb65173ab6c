import json
import operator
import re
import threading
from contextlib import nullcontext
from html.parser import HTMLParser

import ipywidgets
import pytest

import workbench as wb
from tests.runs.conftest import suites_built_once  # noqa: F401
from tests.runs.scripted import Scripted
from tests.widgets.acting import do, python_of, settle, start, text_of, until
from workbench.diagnosis.causes import family_of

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


def label(inspector, index, **parts):
    return do(inspector, **{f"{part} {inspector.run.id} {index}": text for part, text in parts.items()})


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Starting a process for each inspector takes seconds. The browser tests and tests/inspection use the real one.
    monkeypatch.setattr("workbench.inspection.inspection.other_process", lambda: nullcontext(operator.call))
    inspectors = []

    def open_on(*arguments, **options):
        inspectors.append(wb.Inspector(*arguments, **options))
        settle(inspectors[-1])
        return inspectors[-1]

    yield open_on
    for inspector in inspectors:
        inspector.close()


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
    assert f"{len(inspector.inspection.select())} of 24 wrong" in settle(inspector)


def test_markup_stays_text_in_the_widget_and_the_report(opened, odd_run, tmp_path):
    inspector = opened(odd_run)
    label(inspector, 0, cause=MARKUP, note=f"</textarea>{MARKUP}")
    inspector.export(tmp_path / "report.html")
    for page in (Page(inspector.panel.html), Page((tmp_path / "report.html").read_text(encoding="utf-8"))):
        assert not page.tags & {"script", "img", "link"}
        assert f"</textarea>{MARKUP}" in page.text and "SELECT *\nFROM t\nWHERE n" in page.text


def test_next_goes_on_from_an_example_that_a_label_took_off_the_list(opened, odd_run):
    inspector = opened(odd_run)
    assert inspector.panel.background.wait(60)
    do(inspector, "cause", inspector.inspection.cause(0))
    assert "page 2 of 2" in do(inspector, "open", 12)
    label(inspector, 12, cause="wrong gold")
    assert "13 of 13" in do(inspector, "step", 1) and inspector.panel.case.example.index == 13
    assert "No example passes" in do(inspector, text="nothing has this")


def test_saving_a_proof_exporting_and_the_same_in_python(opened, odd_run, tmp_path):
    inspector = opened(odd_run)
    assert "Saved" in do(inspector, "save_counterexample", "sqlite")
    assert wb.Database(next(tmp_path.glob("counterexample-*"))).fetch("SELECT count(*) FROM t").rows == [(1,)]
    code, names = python_of(inspector), {}
    exec(code, names)
    assert names["diagnosis"] == inspector.panel.case.diagnosis
    do(inspector, "export", "csv")
    assert len(next(tmp_path.glob("inspection-*.csv")).read_text().splitlines()) == 16
    with pytest.raises(wb.WorkbenchError, match=r"\.csv or an \.html"):
        inspector.export(tmp_path / "odd.sqlite")


def test_a_file_that_cannot_be_opened_leaves_the_run_on_show(opened, odd_run):
    inspector = opened(odd_run)
    text = do(inspector, "file", path="p.txt", dataset="teaching", split="dev")
    assert text.index("Split") < text.index("15 predictions, but teaching dev has 24") < text.index("15 of 15 wrong")
    assert "name its data set" in do(inspector, "file", path="p.txt", dataset="", split="dev")


@pytest.mark.slow
def test_the_studio_opens_on_the_stored_answer_without_asking_again(opened):
    model = Scripted()
    run = wb.run_questions(model=model, shots=1, seed=2, sample=6)
    inspector = opened(run, model=model)
    index = inspector.panel.case.example.index
    do(inspector, "correct")
    answer = inspector.children[1].answer
    assert (answer.sql, len(model.asked)) == (inspector.inspection.result(index).prediction, 6)
    assert answer.revise([]).prompt == answer.prompt
    inspector.children[1].sql = "SELECT 'mine'"
    do(inspector, "back")
    assert len(inspector.children) == 1
    do(inspector, "correct")
    assert inspector.children[1].sql == "SELECT 'mine'"


@pytest.fixture
def predicted(tmp_path):
    """A run of the bundled golds, but for the given answers."""

    def make(name, wrong):
        queries = [wrong.get(each.index, each.sql) for each in wb.load_dataset("teaching")]
        (tmp_path / name).write_text("\n".join(queries))
        return wb.run_of_predictions(tmp_path / name, "teaching")

    return make


@pytest.mark.slow
def test_the_run_and_the_example_are_traits(opened, predicted):
    first, second = predicted("a.txt", {2: "SELECT 2", 5: "SELECT 5"}), predicted("b.txt", {7: "SELECT 7"})
    inspector, slider, heard = wb.Inspector(first), ipywidgets.IntSlider(), []
    ipywidgets.link((inspector, "example"), (slider, "value"))
    settle(inspector)
    inspector.observe(lambda change: heard.append(change.new.id), "run")
    do(inspector, "step", 1)
    assert (inspector.run, slider.value) == (first, 5)
    slider.value = 9
    assert "#9 ✓ right" in settle(inspector)
    with pytest.raises(wb.WorkbenchError, match="index 99"):
        inspector.example = 99
    inspector.run, inspector.example = second.id, 7
    assert "#7 ✗ wrong" in settle(inspector) and inspector.inspection.run.id == second.id
    do(inspector, "run", run=first.id)
    assert heard == [second.id, first.id] and slider.value == 2
    inspector.close()


@pytest.mark.slow
def test_a_file_goes_on_loading_while_examples_are_opened(opened, predicted, monkeypatch):
    inspector, gate = opened(predicted("a.txt", {2: "SELECT 2", 5: "SELECT 5"})), threading.Event()
    later = predicted("b.txt", {7: "SELECT 7"})
    monkeypatch.setattr("workbench.widgets.inspector.run_chooser.load_run", lambda path: gate.wait(60) and later)
    start(inspector, "file", path="b.json")
    start(inspector, "open", 5)
    until(lambda: inspector.panel.case.example.index == 5)
    assert "“Opening b.json” is still under way" in start(inspector, "metric", metric="ex")
    gate.set()
    assert "1 of 24 wrong" in settle(inspector) and inspector.example == 7


@pytest.mark.slow
def test_labels_follow_a_prediction_file_that_is_renamed(opened, predicted):
    first = opened(predicted("a.txt", {2: "SELECT 2"}))
    assert "Note · saved" in label(first, 2, cause="wrong gold ", note="Two\nlines")
    renamed = wb.Inspection(predicted("b.txt", {2: "SELECT 2"}))
    assert renamed.labels == first.inspection.labels and renamed.labels[2].cause == "wrong gold"
    renamed.label(2, cause="")
    assert vars(wb.Inspection(first.run).labels[2]) == {"cause": "", "note": "Two\nlines"}
    assert not wb.Inspection(predicted("a.txt", {2: "SELECT 3"})).labels


def test_a_note_that_cannot_be_stored_stays_on_the_screen_and_says_so(opened, predicted, tmp_path, monkeypatch):
    inspector = opened(predicted("a.txt", {2: "SELECT 2"}))
    with monkeypatch.context() as unwritable:
        unwritable.setattr("workbench.runs.connection.store_path", lambda: tmp_path)
        assert "Note · not stored Mine" in label(inspector, 2, note="Mine")
    assert "Note · saved Mine" in label(inspector, 2, cause="other")


@pytest.mark.slow
def test_a_comparison_shows_both_runs_queries(opened, predicted):
    earlier = predicted("a.txt", {2: "SELECT 'earlier'"})
    inspector = opened(predicted("b.txt", {7: "SELECT 7"}))
    text = do(inspector, "compare", compare=earlier.id)
    assert "No clear difference from a, teaching dev. 95.8% right against 95.8%: 1 fixed, 1 broken." in text
    both = do(inspector, show="fixed").partition("This run")[2]
    assert inspector.example == 2 and both.index("✓ right") < both.index("The other run") < both.index("'earlier'")


def test_a_users_metric_is_shown_and_can_say_what_is_wrong(opened):
    def is_short(example, prediction, db):
        return example.index % 2

    def length(example, prediction, db):
        return 1234

    inspector = opened(wb.run_questions(model=Scripted(), metrics=[is_short, length]))
    text = do(inspector, "metric", metric="is_short")
    assert "12 of 24 wrong" in text and "by is_short" in text and "length 1234" in text
    assert wb.Inspection(wb.run_questions(model=Scripted()), is_short).select()[:3] == [0, 2, 4]
    with pytest.raises(wb.WorkbenchError, match="cannot say what is wrong"):
        wb.Inspection(inspector.run, length)


@pytest.mark.slow
def test_the_screen_follows_a_corrected_gold(opened, predicted):
    inspector = opened(predicted("a.txt", {2: "SELECT 2", 5: "SELECT 5"}))
    text = do(inspector, "correct_gold", 2, sql="SELECT nope")
    assert text.index("SELECT nope") < text.index("Save and rescore") < text.index("no such column")
    text = do(inspector, "correct_gold", 2, sql="SELECT 1 + 1")
    for words in ("1 of 24 wrong", "strict mode 91.7% → 95.8%", "#2 ✓ right", "1 example ", "changes to right"):
        assert words in text
    names = {}
    exec(python_of(inspector), names)
    assert names["diagnosis"] == inspector.panel.case.diagnosis
    assert opened(inspector.run).example == 5
    assert "#2 ✗ wrong" in do(inspector, "restore_gold", 2)
    assert "SELECT 1 + 1" in inspector.panel.html


@pytest.mark.parametrize(
    ("answer", "kept"), [("keep_both", "First\nSecond"), ("keep_mine", "Second"), ("keep_stored", "First")]
)
def test_a_note_from_another_notebook_is_replaced_only_after_a_question(opened, predicted, answer, kept):
    inspector = opened(predicted("a.txt", {2: "SELECT 2", 5: "SELECT 5"}))
    wb.Inspection(inspector.run).label(2, note="First")
    assert "Note · not stored Second" in label(inspector, 2, note="Second")
    assert wb.Inspection(inspector.run).labels[2].note == "First"
    assert "Stored: First Yours: Second" in do(inspector, "step", 1)
    assert "Stored:" not in do(inspector, answer, f"note {inspector.run.id} 2")
    assert wb.Inspection(inspector.run).labels[2].note == kept


@pytest.mark.slow
def test_what_another_notebook_stores_appears_unasked(opened, predicted):
    inspector = opened(predicted("a.txt", {2: "SELECT 2"}))
    other = wb.Inspection(inspector.run)
    other.label(2, note="Theirs")
    other.correct_gold(2, "SELECT 1 + 1")
    wb.name_run(inspector.run, "baseline")
    until(lambda: all(words in text_of(inspector) for words in ("saved Theirs", "#2 ✓ right", "baseline (")))
    assert "Note · saved Theirs, and mine" in label(inspector, 2, note="Theirs, and mine")


def test_the_chart_shows_families_that_open_into_causes(opened, predicted):
    inspection = wb.Inspection(predicted("a.txt", {1: "SELECT name FROM product", 2: "SELECT nope"}))
    inspection.count_causes()
    inspector, cause = opened(inspection), inspection.cause(1)

    def bars():
        return re.findall(r'class="wb-bar.*?data-argument="(.*?)"', inspector.panel.html)

    assert set(bars()) == {family_of(cause), family_of(inspection.cause(2))}
    assert "1 example " in do(inspector, "cause", family_of(cause))
    assert bars()[bars().index(family_of(cause)) + 1] == cause


def test_the_users_runs_come_first_and_can_be_named_and_found(opened, predicted):
    first, second = predicted("a.txt", {2: "SELECT 2"}), predicted("b.txt", {7: "SELECT 7"})
    inspector = opened(first)
    assert re.findall(r'<option value="(.*?)"', inspector.panel.html)[:2] == [second.id, first.id]
    do(inspector, "name", first.id, **{f"name {first.id}": "my baseline"})
    assert wb.load_run("my baseline").id == first.id
    do(inspector, "run", second.id)
    assert "No run has those words" in do(inspector, find="nothing like it")
    do(inspector, "first_match", find="BASELINE my")
    assert inspector.run.id == first.id


@pytest.mark.parametrize("is_shipped", [True, False])
def test_a_run_that_is_not_stored_can_be_chosen_again(opened, predicted, is_shipped):
    own = predicted("a.txt", {2: "SELECT 2"})
    unstored = wb.load_run("teaching/qdecomp_intercol") if is_shipped else predicted("b.txt", {7: "SELECT 7"})
    if not is_shipped:
        wb.delete_run(unstored)
    inspector = opened(wb.Inspection(unstored))
    source = re.search(r'<option value="([^"]*)" selected', inspector.panel.html)[1]
    do(inspector, "run", run=own.id)
    assert "broken" in do(inspector, "compare", compare=source)
    do(inspector, "run", run=source)
    assert inspector.run.id == unstored.id


def test_explain_back_asks_before_it_loads_a_model(opened, predicted, no_live_model):
    inspector = opened(predicted("a.txt", {2: "SELECT 2"}))
    start(inspector, "explain")
    text = until(lambda: "Not now" in text_of(inspector) and text_of(inspector))
    assert text.index("Explain back") < text.index("loads hf:") < text.index("Results on the database")
    assert "Not now" not in do(inspector, "decline", "main")


def test_evidence_descriptions_and_a_faulty_gold_are_shown(opened, make_database, tmp_path):
    folder = tmp_path / "dev_databases/shop"
    (folder / "database_description").mkdir(parents=True)
    (folder / "database_description/t.csv").write_text("original_column_name,column_description\nc,The town\n")
    make_database("CREATE TABLE t (c TEXT); INSERT INTO t VALUES ('Oslo')", "dev_databases/shop/shop.sqlite")
    example = {
        "db_id": "shop",
        "question": "Oslo?",
        "evidence": "A town is c.",
        "SQL": "SELECT c FROM t WHERE c = 'oslo'",
    }
    (tmp_path / "dev.json").write_text(json.dumps([example | {"difficulty": "simple", "question_id": 0}]))
    (tmp_path / "p.txt").write_text("SELECT c FROM t WHERE c = 'Oslo'")
    inspector = opened(wb.run_of_predictions("p.txt", tmp_path))
    text = do(inspector, "metric", metric="ex")
    for words in ("Evidence: A town is c.", "t.c The town", "⚑ Doubtful", "BIRD's rule"):
        assert words in text
    assert "Counter-example" not in text
    assert "0.0% → 100.0%" in do(inspector, "correct_gold", 0)

    model = Scripted()
    model.complete = lambda request, watch: wb.Reply(
        f"SELECT {'The town' in request.prompt}, {'A town is' in request.prompt}"
    )
    studio = wb.Studio(dataset=inspector.inspection.dataset, model=model, method="standard")
    assert "The town" in do(studio, "sample", sample="Oslo?") and studio.evidence == "A town is c."
    do(studio, "ask", descriptions="on")
    assert studio.sql == "SELECT True, True"
