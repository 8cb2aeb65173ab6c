"""Run notebooks as a newcomer would, with no data and an empty cache, and save them with their outputs.

With --record, the replies that a notebook had to ask a model for are kept in data/replies/, and it is run once more,
so that it then opens with no download.

    python benchmarks/notebooks.py --record notebooks/15_write_your_own_method.ipynb
"""

import argparse
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import nbclient
import nbformat

from workbench.files import home, shipped
from workbench.models import load_model
from workbench.models.recorded import Recorder

CONVERTED_MODELS = home() / "models"


def run(path: Path, model: str) -> Recorder:
    """What was asked live is what the cache holds afterwards."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_HOME"] = folder
        if CONVERTED_MODELS.is_dir():
            Path(folder, "models").symlink_to(CONVERTED_MODELS)
        client = nbclient.NotebookClient(notebook, record_timing=False, store_widget_state=False, coalesce_streams=True)
        client.execute(cwd=folder)
        asked = Recorder(load_model(model))
        if (cache := Path(folder, "replies.sqlite")).exists():
            with closing(sqlite3.connect(cache)) as replies:
                asked.stored = {key: json.loads(reply) for key, reply in replies.execute("SELECT * FROM reply")}
    nbformat.write(notebook, path)
    return asked


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--model", help="the model that the notebook asks, if that is not the default")
    arguments = parser.parse_args()
    os.environ.pop("WORKBENCH_DATASETS", None)
    for path in arguments.notebooks:
        recording = shipped("data") / "replies" / f"notebook-{path.name.partition('_')[0]}.jsonl"
        if arguments.record:
            recording.unlink(missing_ok=True)
        asked = run(path, arguments.model)
        print(f"{path.name}: {len(asked.stored)} live replies")
        if arguments.record and asked.stored:
            asked.save(recording)
            run(path, arguments.model)
