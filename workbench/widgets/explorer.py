"""The graph explorer: a query's tree, its place on the map of a pool, and what each retriever picks for it."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import traitlets

from workbench.datasets import Dataset, load_dataset
from workbench.display.code import loading_code
from workbench.errors import InputError, SqlParseError
from workbench.methods.options import check_pool
from workbench.models import Watch
from workbench.retrieval.atlas import Atlas
from workbench.retrieval.retriever import RETRIEVERS
from workbench.retrieval.vectors import LAYERS, PUBLISHED_CLUSTERS, PUBLISHED_SIZES
from workbench.sql.structure import graph_of
from workbench.widgets.panel import Panel, State, script, whole_number
from workbench.widgets.parts.sql_editor import SqlEditor
from workbench.widgets.parts.tree_view import TreeView

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_FIRST_QUERY = "SELECT name FROM product WHERE product_id NOT IN (SELECT product_id FROM sale)"
_HOVER_CHARACTERS = 160


class GraphExplorer(Panel):
    """A query's tree, its place on the map of a pool, and what each retriever picks for it.

    `pool` is by default the bundled training set. The keywords are those of `wb.Retriever`; each picks `k`. The trait
    `sql` is the typed query, and `opened` the position in the pool of the one beside it.
    """

    _esm = script("map.js")
    sql = State()
    opened = State(lambda position: None if position is None else operator.index(position), None)
    points = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        sql: str = _FIRST_QUERY,
        pool: Dataset | None = None,
        *,
        k: int = 2,
        layer: str = "gcn",
        sizes: Sequence[int] = PUBLISHED_SIZES,
        clusters: int | str = PUBLISHED_CLUSTERS,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._pool = load_dataset("teaching", "train") if pool is None else pool
        check_pool(self._pool)
        self.sql, self._k, self._tab = sql, k, "Trees"
        self._editor, self._trees = SqlEditor(screen=self), TreeView(screen=self)
        traitlets.link((self, "sql"), (self._editor, "value"))
        self._parsed = self._problem = ""  # the last query that could be parsed, and why the typed one cannot
        self._found: dict[str, Any] = {"place": None, "cluster": None, "picks": {}, "likeness": {}}
        self._sought: object = None
        self._atlas: Atlas | None = None
        self._settings: dict[str, Any] = {"layer": layer, "sizes": sizes, "clusters": clusters, "seed": seed}
        self.drafts.update(layer=layer, clusters="0" if isinstance(clusters, str) else str(clusters), seed=str(seed))
        self._index(self._settings)
        self.refresh()

    def clusters(self) -> "pd.DataFrame":
        """Each cluster's size, and the skeleton of its commonest shape."""
        import pandas as pd

        return pd.DataFrame(self._ready().clusters).set_index("number").drop(columns="example").round(2)

    def picks(self) -> "pd.DataFrame":
        """What each retriever picks for the typed query."""
        import pandas as pd

        picks = self._ready().picks(self.sql, self._k).items()
        rows = [(name, self._pool[position].sql, is_twin) for name, own in picks for position, is_twin in own]
        return pd.DataFrame(rows, columns=["retriever", "sql", "same skeleton"])

    def plot_map(self) -> "Figure":
        from workbench.display.figures.graphs import plot_map

        return plot_map(self._ready(), self.sql)

    def plot_silhouettes(self) -> "Figure":
        from workbench.display.figures.graphs import plot_silhouettes

        return plot_silhouettes(self._ready())

    def on_open(self, position: str) -> None:
        self.opened, self._tab = int(position) if position else None, "Trees"

    def on_tab(self, name: str) -> None:
        self._tab = name

    def on_draw(self, argument: str) -> None:
        clusters = whole_number(self.drafts["clusters"], "The number of clusters") or "silhouette"
        seed = whole_number(self.drafts["seed"], "The seed")
        settings = {**self._settings, "layer": self.drafts["layer"], "clusters": clusters, "seed": seed}
        if settings != self._settings or self._atlas is None:
            self._index(settings)
        else:
            self.background.require_idle()

    def render(self) -> str:
        found = self._found
        neighbours = [pick.position for pick in found["picks"].get("ast_icl_top", ())]
        options = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return self._page(
            "explorer.html",
            **found,
            settings=self._settings,
            atlas=self._atlas,
            opened=self.opened,
            pool=self._pool,
            layers=LAYERS,
            retrievers=RETRIEVERS,
            tab=self._tab,
            problem=self._problem if self._parsed else "",
            editor=self._editor._markup("draw"),
            trees=self._trees._markup("Your query", f"Query #{self.opened}"),
            marks={"typed": found["place"], "neighbours": neighbours, "opened": self.opened},
            python=f"import workbench as wb\n\nsql = {self.sql!r}\npool = {loading_code(self._pool)}\n"
            f"retriever = wb.Retriever(pool, 'ast_icl_top', {options})\n"
            f"[pool[position].sql for position in retriever.select(sql, k={self._k})]",
        )

    @traitlets.validate("opened")
    def _check_opened(self, proposal: traitlets.Bunch) -> int | None:
        if proposal.value is not None and proposal.value not in range(len(self._pool)):
            raise InputError(f"The pool's positions go from 0 to {len(self._pool) - 1}, not {proposal.value}.")
        return proposal.value

    def _publish(self) -> None:
        """A query that is half typed cannot be parsed, so the last one that could stays on the screen."""
        try:
            graph_of(self.sql)
            self._parsed, self._problem = self.sql, ""
        except SqlParseError as error:
            self._problem = str(error)
        atlas, sql, opened = self._atlas, self._parsed, self.opened
        self._trees.value, self._trees.other = sql or self.sql, "" if opened is None else self._pool[opened].sql
        if atlas is None or not sql or self._sought == (atlas, sql, opened):
            return

        def find(watch: Watch) -> dict[str, Any]:
            place, cluster = atlas.place_of(sql)
            found = {"place": place, "cluster": cluster, "picks": atlas.picks(sql, self._k)}
            with suppress(SqlParseError):  # of the opened query, whose tree's place says so
                found["likeness"] = {} if opened is None else atlas.likeness(sql, opened)
            return found

        self._sought, self._found["likeness"] = (atlas, sql, opened), {}
        self.background.start("", find, self._found.update, lane="picks", aside=True)

    def _index(self, settings: dict[str, Any]) -> None:
        def build() -> tuple[Atlas, dict[str, Any]]:
            atlas = Atlas(self._pool, **settings)
            texts = [self._pool[position].sql[:_HOVER_CHARACTERS] for position in atlas.points["position"]]
            return atlas, {**atlas.points, "centres": atlas.centres, "sql": texts}

        def show(built: tuple[Atlas, dict[str, Any]]) -> None:
            (self._atlas, self.points), self._settings = built, settings

        self.background.start(f"Indexing {len(self._pool):,} queries", lambda watch: build(), show)

    def _ready(self) -> Atlas:
        self.background.wait()
        if self._atlas is None:
            raise InputError(self.background.error or "The pool has not been indexed.")
        return self._atlas
