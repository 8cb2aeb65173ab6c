import re
from dataclasses import replace
from html import escape

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import workbench as wb
from workbench.models import SMALL_MODEL
from workbench.sweeps.frames import Table

AWKWARD = "[a] 50% & $5 #1 x_y _z_ {b} ~^\\ <i>|*c* `d`"


@pytest.fixture(scope="module")
def runs():
    return [wb.load_run(f"spider-100/{name}") for name in ("standard", "cot", "qdecomp")]


@pytest.fixture
def sweep():
    return wb.Sweep("spider", sample=100, model=SMALL_MODEL, method=["standard", "cot", "least_to_most"])


def test_a_sweeps_table_has_intervals_marks_and_its_metrics(sweep):
    latex = sweep.table().to_latex(columns=["ts"], label="tab:main")
    assert "standard & 31.0 [22.8, 40.6] \\\\\ncot & 16.0$^{**}$ [10.1, 24.4] \\\\\n" in latex
    assert "least\\_to\\_most & 28.0 [20.1, 37.5]" in latex
    assert "ts is test-suite accuracy" in latex
    assert "against standard (exact McNemar test" in latex
    assert "\\label{tab:main}" in latex


def test_the_paired_view_marks_its_gains(sweep):
    assert (
        "| cot | ts | standard | 100 | 4 | 19 | -15.0\\*\\* [-25.8, -5.5] | 0.003 |"
        in sweep.table("paired").to_markdown()
    )


def test_runs_side_by_side_go_into_a_file(runs, tmp_path):
    wb.tabulate_runs(runs, "ts").to_markdown(tmp_path / "table.md")
    text = (tmp_path / "table.md").read_text()
    assert re.findall(r"\| ([\d.]+(?:\\\*)*) \[[\d.]+, [\d.]+\] \| \d+ \| \d+ \|", text) == [
        "31.0",
        "16.0\\*\\*",
        "29.0",
    ]
    assert "The metric is test-suite accuracy (ts) by Spider's rule" in text


def test_text_stays_text_in_markdown():
    html = MarkdownIt("gfm-like", {"linkify": False}).render(Table({AWKWARD: [AWKWARD]}, [AWKWARD]).to_markdown())
    assert re.findall(r"<t[hd] [^>]*>(.*)</t[hd]>", html) == ["", *[escape(AWKWARD)] * 3]


def test_text_stays_text_in_latex():
    escaped = (
        r"{}[a] 50\% \& \$5 \#1 x\_y \_z\_ \{b\} \textasciitilde{}\textasciicircum{}\textbackslash{} "
        r"\textless{}i\textgreater{}\textbar{}*c* `d`"
    )
    table = Table({AWKWARD: [AWKWARD]}, [AWKWARD])
    table.attrs["caption"] = AWKWARD
    assert table.to_latex().count(escaped) == 4


def test_any_view_and_any_part_of_a_table_can_be_written(sweep):
    table = (sweep + wb.Sweep("yelp")).table()
    parts = [table.T, table.iloc[1:, :4], pd.concat({"a": table}), sweep.table(by="hardness"), wb.published("captions")]
    for part in [*parts, *map(sweep.table, ("hardness", "components", "cost", "metrics"))]:
        assert part.to_latex().count("\\\\\n") == len(part) + 1
        assert len(re.findall(r"(?m)^\|", part.to_markdown())) == len(part) + 2
    assert "not run" in table.to_latex()


@pytest.mark.parametrize(("settings", "lacking"), [({"rule": "bird"}, ()), ({}, ("ts", "em"))])
def test_without_spiders_suites_the_views_go_by_execution(sweep, runs, settings, lacking, monkeypatch):
    def cut(result):
        return replace(result, verdicts={name: value for name, value in result.verdicts.items() if name not in lacking})

    changed = [replace(run, settings=run.settings | settings, results=tuple(map(cut, run.results))) for run in runs]
    monkeypatch.setattr(sweep, "runs", lambda: changed)
    table = sweep.table("paired")
    assert table.loc["cot", "gain"] == round(100 * wb.compare_runs(*runs[:2], "ex").difference, 1)
    assert set(table["metric"]) == {"ex"}
    assert "ex is execution accuracy" in table._repr_html_()
    for view in ("hardness", "cost"):
        assert wb.plot_sweep(sweep, view).axes[0].get_ylabel() == "Execution accuracy, %"
    assert sweep.table()["ex"].notna().all()
