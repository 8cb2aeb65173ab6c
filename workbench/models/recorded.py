"""Real replies kept in files: those that ship, so that the notebooks open with no download, and a teacher's own."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from workbench.errors import ModelError, StoreError
from workbench.files import check_version, shipped, write_text
from workbench.models.protocol import Model, Reply, Request, Watch, follows_grammars

FORMAT_VERSION = 1


class Recording:
    """A model that gives the replies in one file, and no others. The file has a header line, then a reply a line."""

    def __init__(self, path: Path) -> None:
        try:
            header, *lines = (json.loads(line) for line in path.read_bytes().splitlines() if line.strip())
            check_version(path, header["format"], FORMAT_VERSION)
            self.path, self.id, self.follows_grammars = path, header["model"], header.get("follows_grammars", False)
            self.stored = {line["key"]: line["reply"] for line in lines}
        except OSError as error:
            raise StoreError(f"The recorded replies {path} cannot be read: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError):
            raise StoreError(f"{path} is damaged, or is not a recording of replies.") from None

    def reply(self, key: str) -> Reply | None:
        return Reply.from_stored(self.stored[key], "recorded") if key in self.stored else None

    def complete(self, request: Request, watch: Watch) -> Reply:
        if (reply := self.reply(request.key(self.id))) is None:
            raise ModelError(f"{self.path.name} holds no reply to this question with this method and database.")
        watch.on_text(reply.text)
        return reply


@dataclass
class Recorder:
    """A model that notes the replies of another."""

    model: Model
    on_reply: Callable[[Reply], None] = lambda reply: None
    stored: dict[str, object] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.model.id

    @property
    def follows_grammars(self) -> bool:
        return follows_grammars(self.model)

    def complete(self, request: Request, watch: Watch) -> Reply:
        reply = self.model.complete(request, watch)
        self.stored[request.key(self.id)] = reply.stored()
        self.on_reply(reply)
        return reply

    def save(self, path: Path) -> None:
        lines = [{"format": FORMAT_VERSION, "model": self.id, "follows_grammars": self.follows_grammars}]
        lines += [{"key": key, "reply": self.stored[key]} for key in sorted(self.stored)]
        write_text(path, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def recorded_reply(key: str) -> Reply | None:
    return next(filter(None, (recording.reply(key) for recording in _shipped_recordings())), None)


@cache
def _shipped_recordings() -> list[Recording]:
    return [Recording(path) for path in sorted((shipped("data") / "replies").glob("*.jsonl"), reverse=True)]
