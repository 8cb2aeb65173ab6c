import pytest

import workbench as wb


def run_with(tmp_path, name, queries):
    (tmp_path / name).write_text("\n".join(queries))
    return wb.run_of_predictions(tmp_path / name, "teaching")


def test_runs_side_by_side(tmp_path):
    golds = [example.sql for example in wb.load_dataset("teaching")]
    worse = run_with(tmp_path, "worse.txt", ["SELECT nope"] * 4 + ["SELECT -1"] * 2 + golds[6:])
    table = wb.tabulate_runs({"worse": worse, "gold": run_with(tmp_path, "gold.txt", golds)})
    assert table[["executable", "right", "fixed", "gain"]].to_numpy().tolist() == [[20, 18, 0, 0], [24, 24, 6, 25]]
    assert table.loc["gold", "p"] == pytest.approx(2 / 2**6, abs=1e-3)
    assert "18 right, 20 executable, of 24" in [text.get_text() for text in wb.plot_runs(table).axes[0].texts]


def test_runs_on_different_data_are_refused():
    with pytest.raises(wb.WorkbenchError, match="same data set"):
        wb.tabulate_runs({})
