import math
import re
from html import unescape

import workbench as wb
from tests.fakes import Scripted
from workbench.display.rendering import _TEMPLATES
from workbench.methods.trace import Call, Intervention, Note, ToolUse, Trace
from workbench.models import Request, Token

TAG = "<img src=x>"


def text_of(html):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)).split())


def stages(trace):
    return re.findall(r'aria-label="Stage (.*?)"', trace._repr_html_())


def test_every_text_of_every_event_stays_text():
    request = Request(TAG, begun=TAG, messages=({"role": TAG, "content": TAG},), tools=({"function": {"name": TAG}},))
    reply = wb.Reply(TAG, (Token(TAG, -1, TAG),), thought=TAG, warning=TAG)
    fields = {TAG: {TAG: TAG}, "tables": [TAG], "candidates": [f"SELECT '{TAG}'", None], "said": TAG}
    events = [Call(TAG, request, reply, TAG), ToolUse(TAG, TAG, TAG, {TAG: TAG}, TAG), Note(TAG, fields)]
    html = Trace([*events, Intervention(TAG, TAG, TAG, f"{TAG} more", TAG)])._repr_html_()
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt;") > 20


def test_fields_of_any_shape_are_shown():
    fields = {"tables": "one", "columns": {"t": ["c"]}, "candidates": [{"sql": 1}], "items": 0, "score": None}
    assert "tables: one" in text_of(Trace([Note("odd", fields), Note("bare", {})])._repr_html_())


def test_an_answer_folds_its_trace_which_is_open_at_the_call_that_wrote_the_sql(books):
    def method(task, model):
        sql = model("The first prompt", stage="writing").text
        model("The second prompt", stage="judging")
        return sql

    reply = wb.Reply("SELECT 1", (Token("SELECT", -0.01), Token(" 1", math.log(0.3))), False, 1200, 2, 1.5)
    html = wb.ask("Who?", books, method, Scripted(reply, "Fine."))._repr_html_()
    assert '<details class="wb-folded-trace">' in html
    assert re.findall(r'aria-label="Stage (\w+)"[^>]* open>', html) == ["writing"]
    assert '<span class="wb-doubtful" title="30.0%"> 1</span>' in html
    assert "tokens 1,200 in, 2 out · 1.5 s · live" in html


def test_a_loop_shares_its_stages_and_a_later_stage_of_the_same_name_stands_apart():
    names = ["plan", "try", "check", "try", "check", "select", "check", "explain"]
    trace = Trace(Note(name, {"turn": turn}) for turn, name in enumerate(names))
    assert stages(trace) == ["plan", "try", "check", "select", "check", "explain"]


def test_fifty_long_prompts_make_a_small_page():
    calls = [Call("loop", Request("word " * 10_000 + f"end {number}."), wb.Reply("Fine.")) for number in range(50)]
    html = Trace(calls)._repr_html_()
    assert len(html) < 200_000
    assert all(f"end {number}." in html for number in range(50))


def test_a_trace_from_a_results_file_has_its_stages_and_says_what_it_lacks(tmp_path):
    run = wb.run_questions(sample=1, model=Scripted("SELECT 1"))
    run.export(tmp_path / "run.json")
    trace = wb.load_run(tmp_path / "run.json").results[0].trace
    assert stages(trace) == stages(run.results[0].trace)
    assert "its prompt and reply were not kept" in trace._repr_html_()


def test_candidates_are_grouped_by_their_labels():
    trace = Trace([Note("drafts", {"candidates": ["SELECT 1", "SELECT 2", "SELECT 1.0", "SELECT 1"]})])
    labels = {"SELECT 1": "A, right", "SELECT 1.0": "A, right", "SELECT 2": "B"}
    text = text_of(_TEMPLATES.get_template("trace.html").module.trace(trace, labels=labels))
    assert "4 candidates · A, right ×3; B" in text
    assert text.endswith("A, right 1, 4 SELECT 1 3 SELECT 1 . 0 B 2 SELECT 2")
