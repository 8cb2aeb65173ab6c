"""Choosing a database from a shelf, opening a path or an address, and taking an uploaded file."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from workbench.database import Database, UnclearFile, is_address
from workbench.database.uploads import Upload
from workbench.errors import InputError
from workbench.models import Watch
from workbench.widgets.panel import Panel, Part, typed_path
from workbench.widgets.state.shelf import Shelf


class _Unclear(NamedTuple):
    """A file that reads in more than one way. It stays on the screen until it is settled or another is chosen."""

    place: str | Path
    problem: str
    readings: dict[str, dict[str, Any]]  # by their buttons' labels


class DatabasePicker(Part):
    """`key` names the chosen database on the shelf. `switched` is called when the user has chosen or opened one."""

    def __init__(self, screen: Panel, shelf: Shelf, db: Any, switched: Callable[[], None]) -> None:
        super().__init__(screen)
        self.shelf, self._switched = shelf, switched
        self.key = shelf.keys[0] if db is None else shelf.add(Database.of(db))
        shelf.add_uploads()
        self._upload: Upload | None = None
        self._unclear: _Unclear | None = None
        self._opened = 0

    @property
    def db(self) -> Database:
        return self.shelf.database(self.key)

    def choose(self, key: str) -> None:
        self.shelf.database(key)  # one that cannot be opened leaves the screen where it is
        if key != self.key:
            self.background.allowed.clear()  # what was allowed was another database's
        self.key = key

    def take_over(self, other: "DatabasePicker") -> None:
        other.shelf.add(self.db)  # the file may have changed since the other opened it
        self.shelf, self.key = other.shelf, other.key

    def on_database(self, argument: str) -> None:
        self.background.require_idle()
        self._unclear = None
        try:
            self.choose(key := self.drafts["database"])
        except UnclearFile:  # an upload of an earlier day
            self._open(key, {})
        else:
            self._switched()

    def on_open(self, argument: str) -> None:
        if not (place := typed_path(self.drafts.get("path", ""))):
            raise InputError("Type the path of a file, or a server's address, and then press Open.")
        self._open(place, {})

    def on_upload(self, argument: str) -> None:
        """A file comes in parts, since the notebook's connection limits the size of a message."""
        sent = json.loads(argument)
        if sent["start"] == 0:
            self._upload = None
            self._upload = Upload(sent["name"], sent["size"])
        if self._upload and (path := self._upload.add(base64.b64decode(sent["part"]))):
            self._upload = None
            self._open(path, {})

    def on_settle(self, answer: str) -> None:
        if self._unclear and answer in self._unclear.readings:
            self._open(self._unclear.place, self._unclear.readings[answer])

    def _open(self, place: str | Path, reading: dict[str, Any]) -> None:
        def read(watch: Watch) -> Database | _Unclear:
            try:
                return Database(place, **reading)
            except UnclearFile as error:
                # The error's own advice names a keyword, and here there are buttons.
                readings = {answer: reading | keywords for answer, keywords in error.choices.items()}
                return _Unclear(place, error.problem, readings)

        def show(db: Database | _Unclear) -> None:
            if isinstance(db, _Unclear):
                self._unclear = db
                return
            if self._is_address:
                self.drafts["path"], self._opened = "", self._opened + 1
            self.choose(self.shelf.add(db))
            self._switched()

        self.background.start("Opening the database", read, show)
        self._unclear = None

    @property
    def _is_address(self) -> bool:
        """An address may hold a password, so it is never drawn."""
        return is_address(typed_path(self.drafts.get("path", "")))

    def _markup(self) -> Markup:
        return self._page("database_picker.html", labels=self.shelf.labels, chosen=self.key)

    def _opening_markup(self) -> Markup:
        return self._page("file_picker.html", is_secret=self._is_address, opened=self._opened)
