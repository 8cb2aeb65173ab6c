"""What the chat knows of a conversation: the Python that leads to it, and how it was last saved."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.dialogue.conversation import Conversation
from workbench.dialogue.turns import Turn
from workbench.display.code import loading_code
from workbench.functions import code_of
from workbench.methods import METHODS

_WRITTEN_BY: dict[str, Callable[[Any], str]] = {
    "method": lambda method: code_of(method, METHODS),
    "pool": lambda pool: "None" if pool is None else loading_code(pool),
}


@dataclass
class Record:
    code: list[str] = field(default_factory=list)
    path: Path | None = None
    saved: tuple[Turn, ...] = ()
    settings: dict[str, str] = field(default_factory=dict)  # the Python for each, as `code` leaves them

    @classmethod
    def of_file(cls, path: Path, opened: Conversation) -> "Record":
        settings = _as_python(opened)
        method = f", method={settings['method']}" if callable(opened.method) else ""
        return cls([f"chat = wb.Conversation.open({str(path)!r}{method})"], path, opened.turns, settings)

    @property
    def python(self) -> str:
        imports = ["import functools"] if any("functools." in line for line in self.code) else []
        return "\n".join([*imports, "import workbench as wb\n", *self.code])

    def set_up(self, chat: Conversation, db_code: str, model_setup: Sequence[str], model_code: str) -> None:
        """Add the lines that make the conversation, or that give it the model and the settings that it has now."""
        settings = _as_python(chat)
        if not self.code:
            defaults = inspect.signature(Conversation).parameters
            given = [f"{name}={code}" for name, code in settings.items() if code != repr(defaults[name].default)]
            self.code += [*model_setup, f"chat = wb.Conversation({', '.join([db_code, model_code, *given])})"]
        else:
            if model_code != self.settings.get("model"):
                self.code += [*model_setup, f"chat.model = wb.load_model({model_code})"]
            self.code += [f"chat.{name} = {code}" for name, code in settings.items() if code != self.settings.get(name)]
        self.settings = settings | {"model": model_code}


def _as_python(chat: Conversation) -> dict[str, str]:
    return {name: _WRITTEN_BY.get(name, repr)(value) for name, value in chat.settings.items()}
