"""Which stage loses a question, in our runs and in imported ones."""

import json

import pytest

import workbench as wb
from tests.fakes import Scripted
from tests.widgets.acting import settle

RIGHT, ALSO_RIGHT, WRONG = "SELECT count(*) FROM book", "SELECT count(title) FROM book", "SELECT 0"
# For each question: the linked tables, the drafts, and the one that is selected.
PLANS = [
    (["Book"], [RIGHT, WRONG], RIGHT),
    (["author"], [WRONG, "SELECT oops"], WRONG),
    (["book"], [WRONG, RIGHT, ALSO_RIGHT], WRONG),
    (["book"], [WRONG], ALSO_RIGHT),
    (["book"], [WRONG], WRONG),
]


@pytest.fixture
def data(books, tmp_path):
    rows = "".join(f"Count {number},SELECT count(book_id) FROM book\n" for number in range(len(PLANS)))
    (tmp_path / "own.csv").write_text(f"question,sql\n{rows}")
    return wb.load_dataset(tmp_path / "own.csv", db=books)


@pytest.fixture
def run(data):
    def planned(task, model):
        tables, drafts, chosen = PLANS[int(task.question.split()[1])]
        model.note("linking", tables=tables, columns=["book.`Book_ID`", "book.title"])
        model(task.question)
        model.note("drafts", candidates=drafts)
        return model.note("selection", candidates=[chosen]).candidates[0]

    return wb.run_questions(data, method=planned, model=Scripted(wb.Reply("", (), False, 100, 10, 0.5)))


def test_each_stage_has_its_counts_and_costs(run):
    table = wb.stages(run, prices=(2, 10))
    assert table["right"].to_dict() == {"linking": 4, "drafts": 2, "selection": 2}
    assert table.loc["selection", ["fixed", "broken"]].tolist() == [1, 1]
    assert table.loc["drafts", ["calls", "tokens", "seconds", "cost"]].tolist() == [5, 550, 2.5, 0.0015]
    assert table.loc["linking", ["column recall", "column precision"]].tolist() == [1, 0.5]


def test_a_results_file_gives_the_same_table(run, tmp_path):
    run.export(tmp_path / "results.json")
    assert wb.stages(tmp_path / "results.json").equals(wb.stages(run))


def test_a_results_file_with_no_traces_keeps_its_costs():
    old = wb.load_run("teaching/qdecomp_intercol")
    table = wb.stages(old)
    assert not any(result.trace for result in old.results)
    assert table.loc["answer", "calls"] == len(old.results)
    assert table.loc["answer", "tokens"] == sum(each.prompt_tokens + each.completion_tokens for each in old.results)


def test_best_of_n_stands_beside_the_vote_and_the_selection(run):
    table = wb.best_of_n(run)
    assert table.to_dict("list") == {"best of N": [20, 40, 40], "vote by result": [20, 20, 40], "selected": [40] * 3}


def test_the_figures_show_where_the_questions_go(run):
    axes = wb.plot_stages(run).axes[0]
    assert [each.get_text() for each in axes.get_yticklabels()] == [
        *("lost at linking", "lost at drafts", "lost at selection", "right")
    ]
    assert [bar.get_width() for bar in axes.patches] == [1, 1, 1, 2]
    assert list(wb.plot_best_of_n(run).axes[0].lines[0].get_ydata()) == [20, 40, 40]


def test_a_wrong_example_says_where_it_was_lost_and_the_list_filters_by_that(run):
    inspection = wb.Inspection(run)
    assert inspection.loss(1) == ("linking", "`book` was dropped at linking.")
    assert inspection.loss(2) == ("selection", "Draft 2 was right, and selection took draft 1.")
    assert inspection.loss(0) is None
    assert inspection.select(lost_at="selection") == [2]


def test_a_stage_that_a_question_skips_leaves_it_as_it_was(data):
    lines = [{"sql": RIGHT, "trace": [{"stage": "drafts", "candidates": [RIGHT]}]} for _ in PLANS]
    lines[3] = {"sql": WRONG, "trace": [*lines[3]["trace"], {"stage": "repair", "candidates": [WRONG]}]}
    table = wb.stages(wb.run_of_predictions(lines, data))
    assert table.loc["repair", ["right", "fixed", "broken"]].tolist() == [4, 0, 1]


def test_an_agents_messages_costs_and_own_fields_are_imported(data, tmp_path):
    call = {"id": "a", "type": "function", "function": {"name": "run", "arguments": json.dumps({"query": RIGHT})}}
    messages = [
        {"role": "user", "content": "Count."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "4"},
        {"role": "assistant", "content": WRONG},
    ]
    shared = {"messages": messages, "usage": {"input_tokens": 30, "output_tokens": 3}, "cost": 0.25}
    lines = [
        {"sql": sql, "team": "ab"[n % 2], "memo": "a private remark", **shared} for n, (*_, sql) in enumerate(PLANS)
    ]
    run = wb.load_run(wb.run_of_predictions(lines, data).id)
    assert run.trace(0)[1].result == "4"
    assert wb.stages(run)["right"].to_dict() == {"exploring": 5, "answer": 2}
    assert wb.stages(run)["tokens"].sum() == 165
    assert run.frame()[["prompt_tokens", "cost"]].sum().tolist() == [150, 1.25]
    assert wb.summarize(run.frame(), by="team").loc["a", "count"] == 3
    run.export(tmp_path / "results.json")
    assert "private" not in (tmp_path / "results.json").read_text()


def test_other_traces_of_the_same_predictions_are_another_run(data):
    runs = [wb.run_of_predictions([{"sql": RIGHT, "trace": [{"stage": name}]}] * 5, data) for name in "ab"]
    assert [run.trace(0)[0].stage for run in runs] == ["a", "b"]


@pytest.mark.parametrize(("trace", "cause"), [("linking", "list of objects"), ([{"tables": []}], "'stage' is missing")])
def test_a_trace_that_cannot_be_read_names_its_cause(data, trace, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.run_of_predictions([{"sql": RIGHT, "trace": trace}] * 5, data)


def test_a_real_pipelines_outputs_give_the_reference_table(shared):
    run = wb.run_of_predictions(shared / "datasets/traces/rsl-sql-gpt-4o.jsonl", shared / "datasets/bird-mini-dev")
    expected = json.loads((shared / "reference/traces/rsl-sql-gpt-4o.json").read_text())
    table = wb.stages(run)
    assert {
        stage: table.loc[stage, ["right", "fixed", "broken"]].dropna().to_dict() for stage in table.index
    } == expected


def test_an_example_whose_gold_is_a_table_is_explained_from_the_results(shared):
    data = wb.load_dataset(shared / "datasets/spider2-lite")
    lines = [
        {"instance_id": "local198", "sql": "SELECT 'x'", "trace": [{"stage": "drafts", "candidates": ["SELECT 2"]}]}
    ]
    inspection = wb.Inspection(wb.run_of_predictions(lines, data), "ex")
    (index,) = inspection.select()
    assert inspection.case(index).results.gold.result.rows
    assert inspection.loss(index).stage == "drafts"
    inspector = wb.Inspector(inspection)
    assert "Lost at drafts" in settle(inspector)
    inspector.close()
