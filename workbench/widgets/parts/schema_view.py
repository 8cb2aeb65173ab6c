"""A database's tables and columns, with a few rows of a table on request."""

from collections.abc import Mapping

from markupsafe import Markup

from workbench.sql.columns import Pair
from workbench.sql.text import written_name
from workbench.widgets.panel import Part, State
from workbench.widgets.parts.sql_editor import as_database
from workbench.widgets.state.trials import Trial, try_sql

_ROWS = 5


class SchemaView(Part):
    value = State(as_database, None)
    _samples: Mapping[tuple[object, str], Trial] = {}

    def on_sample_rows(self, name: str) -> None:
        db = self.value
        (table,) = (table for table in db.schema.names if table == name)
        if (db, table) in self._samples:
            self._samples = {key: rows for key, rows in self._samples.items() if key != (db, table)}
            return
        self.background.start(
            "",
            lambda watch: try_sql(db, f"SELECT * FROM {written_name(table)} LIMIT {_ROWS}", watch),
            lambda rows: setattr(self, "_samples", {**self._samples, (db, table): rows}),
            lane=f"rows of {table}",
            aside=True,
        )

    def _markup(self, marks: Mapping[Pair, int] | None = None) -> Markup:
        samples = {table: rows for (db, table), rows in self._samples.items() if db is self.value}
        return self._page("schema_view.html", db=self.value, marks=marks or {}, samples=samples)
