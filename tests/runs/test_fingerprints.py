"""A run is never stale, and unchanged code resumes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import workbench as wb
from workbench import texts
from workbench.runs.fingerprints import fingerprint

NOTEBOOK = """
import dataclasses, functools, re
import numpy as np, pandas as pd
import workbench as wb

LIMIT = 3
WORDS = {"alpha", "beta", "gamma"}
OPTIONS = {"style": ["short"]}
PATTERN = re.compile("a+")
WEIGHTS = np.arange(2000)
FRAME = pd.DataFrame({"hint": ["one"]})
UNUSED = 1
calls, counts, total = [], {"n": 0}, 0

@dataclasses.dataclass
class Style:
    tone: str = "plain"
    def text(self): return self.tone + "!"
    @property
    def loud(self): return self.tone.upper()

STYLE = Style("dry")

@functools.lru_cache
def cached(n): return n * 2

def helper(n, step=1): return helper(n - step) if n else [word for word in WORDS if word > "b"]

def made(suffix):
    return lambda text: text + suffix

closed, bound = made("?"), functools.partial(helper, step=5)
voted = wb.methods.vote("cot", 3)

def method(task, model):
    global total
    calls.append(task); counts["n"] += 1; total += 1
    return helper(LIMIT), OPTIONS, PATTERN, WEIGHTS, FRAME, STYLE, cached, closed, bound, voted
"""


def defined(code):
    variables = {"__name__": "__main__"}
    exec(code, variables)
    return variables


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return helper(LIMIT)", "return helper(-LIMIT)"),
        ("LIMIT = 3", "LIMIT = 3.0"),
        ('"gamma"', '"delta"'),
        ('["short"]', '["long"]'),
        ('"a+"', '"a*"'),
        ("arange(2000)", "arange(2000).clip(0, 1000)"),
        ('["one"]', '["two"]'),
        ('+ "!"', '+ "."'),
        (".upper()", ".title()"),
        ('Style("dry")', 'Style("wet")'),
        ("n * 2", "n * 3"),
        ("step=1", "step=2"),
        ('word > "b"', 'word < "b"'),
        ('made("?")', 'made("!")'),
        ("step=5", "step=6"),
        ('vote("cot", 3)', 'vote("cot", 5)'),
        ('vote("cot", 3)', 'vote("standard", 3)'),
        ('vote("cot", 3)', "vote(helper, 3)"),
    ],
)
def test_a_change_to_anything_that_a_function_uses_is_seen(old, new):
    assert fingerprint(defined(NOTEBOOK)["method"]) != fingerprint(defined(NOTEBOOK.replace(old, new))["method"])


def test_comments_unused_values_and_its_own_counters_change_nothing():
    before = fingerprint(defined(NOTEBOOK)["method"])
    edited = defined(
        "# A note.\n\n" + NOTEBOOK.replace("UNUSED = 1", "UNUSED = 2").replace("total += 1", "total += 1  # why")
    )
    edited["method"](None, None), edited["cached"](1), repr(edited["FRAME"])
    assert fingerprint(edited["method"]) == before


def test_a_file_that_is_imported_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    seen = set()
    for limit in (1, 22):
        (tmp_path / "my_limits.py").write_text(f"LIMIT = {limit}")
        seen.add(fingerprint(defined("def late(): import my_limits; return my_limits.LIMIT")["late"]))
        seen.add(fingerprint(defined("import my_limits\ndef early(): return my_limits.LIMIT")["early"]))
        del sys.modules["my_limits"]
    assert len(seen) == 4


def test_using_a_retriever_or_a_database_does_not_change_the_function_that_holds_it(books):
    retriever = wb.Retriever(wb.load_dataset("teaching", "train"), "bm25")

    def use():
        return retriever.select("SELECT 1", 2), books.run("SELECT 1")

    before = fingerprint(use)
    use()
    assert fingerprint(use) == before


@pytest.mark.slow
def test_it_is_the_same_in_another_process():
    code = f"{NOTEBOOK}\nfrom workbench.runs.fingerprints import fingerprint\nprint(fingerprint(method))"
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(printed) == 1


def test_the_digests_of_the_texts_are_those_that_ship():
    assert Path(texts.__file__).with_suffix(".json").read_text() == texts.listing(), "run: python -m workbench.texts"


EDITING = """
from pathlib import Path
import workbench as wb
from tests.runs.scripted import Scripted

def run():
    return wb.run_questions(sample=1, model=Scripted())

def shipped():
    return wb.Sweep("teaching", method="qdecomp_intercol", model="hf:HuggingFaceTB/SmolLM2-1.7B-Instruct").runs()

before = run()
assert shipped()[0].complete
for name in ("templates/api_docs.txt", "templates/stepwise.txt", "grounded/select.lark"):
    file = Path(wb.__file__).parent / "methods" / name
    text = file.read_text()
    file.write_text("// edited\\n" + text)
    after = run()
    assert after.id != before.id and shipped() == [None]
    assert "// edited" in after.results[0].prompt or name.endswith("lark")
    file.write_text(text)
    assert run().id == before.id
"""


@pytest.mark.slow
def test_an_edited_template_or_grammar_gives_a_new_run_at_once(tmp_path):
    root = Path(wb.__file__).parents[1]
    shutil.copytree(root / "workbench", tmp_path / "workbench")
    (tmp_path / "data").symlink_to(root / "data")
    subprocess.run(
        [sys.executable, "-c", EDITING], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(root)}, check=True
    )
