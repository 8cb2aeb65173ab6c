"""Seeded walks over whatever each widget offers. No press may end in an error that we did not foresee."""

import random
from html.parser import HTMLParser

import pytest

import workbench as wb
from tests.fakes import with_probability
from tests.widgets.acting import settle


class Page(HTMLParser):
    """The actions that a user could start, and the values that the fields would send."""

    def __init__(self, html):
        super().__init__()
        self.actions, self.fields, self._open = [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if given.get("aria-disabled") != "true" and "disabled" not in given:
            names = (given.get(kind) for kind in ("data-action", "data-enter"))
            self.actions += [(name, given.get("data-argument", "")) for name in names if name]
        if "name" in given:
            self._open = given["name"] if tag in ("select", "textarea") else None
            is_a_box = given.get("type") == "checkbox"
            self.fields[given["name"]] = ["on", ""] if is_a_box else [] if tag == "select" else [given.get("value", "")]
        if tag == "option" and self._open:
            self.fields[self._open].append(given["value"])

    def handle_data(self, data):
        if self._open and self.fields[self._open] == [""] and self.lasttag == "textarea":
            self.fields[self._open] = [data.strip()]

    def handle_endtag(self, tag):
        self._open = None if tag in ("select", "textarea") else self._open


class Wavering:
    id = "wavering"

    def complete(self, request, watch):
        table = request.prompt.rpartition("#\n# ")[2].partition(" ")[0] or "region"
        sql = f"SELECT * FROM {table} WHERE rowid > {request.draw} AND rowid < 9"
        return with_probability(f"1. Start.\nSQL table (column): {table} (nmae)\n2. Go on.\n{sql}", 0.5)


WIDGETS = {
    "studio": lambda: wb.Studio(question="Who?", model=Wavering()),
    "chat": lambda: wb.Chat(model=Wavering()),
    "steps": lambda: wb.StepEditor(["One."], wb.load_dataset("teaching").database("outdoor_shop")),
    "inspector": lambda: wb.Inspector(wb.run_questions(model=Wavering(), sample=4), model=Wavering()).panel,
    "explorer": wb.GraphExplorer,
    "review": lambda: wb.CaptionReview(wb.CaptionSet("teaching-train-30/caption-set-3b"), "a rater"),
    "sweep": lambda: wb.SweepRunner(wb.Sweep(model=Wavering(), sample=2, method=["standard", "cot"])).panel,
}
TYPED = ["", " ", "0", "3", "-1", "<typed>Who's there?", "SELECT (", "SELECT name FROM region", "missing.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("name", WIDGETS)
def test_any_press_gives_a_page_and_errors_in_words(name, tmp_path, monkeypatch, caplog, no_live_model):
    monkeypatch.chdir(tmp_path)
    widget, chance, pressed = WIDGETS[name](), random.Random(0), []
    left_out = {"inspect", "stop", "survey", *(["run"] if name == "inspector" else [])}
    for _ in range(120):
        settle(widget)
        page = Page(widget.html)
        names = sorted({action for action, _ in page.actions} - left_out)
        action = chance.choices(names, [1 / (1 + pressed.count(each)) ** 2 for each in names])[0]
        fields = {field: chance.choice(values) for field, values in page.fields.items()}
        for field in (field for field in page.fields if len(page.fields[field]) == 1 and "model" not in field):
            fields[field] = chance.choice(TYPED) if chance.random() < (0.1 if fields[field] else 0.5) else fields[field]
        # A slider takes no text, and a low rate would only make the test wait.
        fields |= {field: page.fields[field][0] for field in fields if field == "threshold" or "minute" in field}
        widget.act(action, chance.choice([argument for each, argument in page.actions if each == action]), fields)
        settle(widget)
        assert "unexpected" not in widget.background.error and "<typed>" not in widget.html, (
            action,
            fields,
            caplog.text,
        )
        pressed.append(action)
    widget.close()
    assert len(set(pressed)) >= 3
