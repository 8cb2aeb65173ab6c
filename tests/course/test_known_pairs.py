import runpy
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_sample_of_pairs_whose_equivalence_is_known(tmp_path):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/marking.py"))
    pairs = benchmark["made_up_pairs"](benchmark["bundled_databases"](), 24, seed=1)
    marks = benchmark["marked"](pairs, tmp_path)
    assert marks.query("not is_right")["gives_the_rows"].sum() >= 6
    assert marks.query("is_right != correct")["answer"].tolist() == []
