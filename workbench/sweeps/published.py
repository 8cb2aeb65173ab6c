"""Other people's published figures, to set ours beside."""

import json

import pandas as pd

from workbench.errors import check_choice
from workbench.files import shipped
from workbench.sweeps.frames import Table


def published(name: str) -> pd.DataFrame:
    """A published table, such as `prompting` or `captions`. An unknown name lists them; `attrs["source"]` cites it."""
    tables = json.loads((shipped("data") / "metrics" / "published.json").read_bytes())["tables"]
    check_choice("published table", name, tables)
    table = Table(tables[name]["rows"], columns=tables[name]["columns"])
    table.attrs = {"source": tables[name]["source"], "caption": f"Published: {tables[name]['source']}"}
    return table
