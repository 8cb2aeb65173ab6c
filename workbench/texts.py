"""Telling when a user has edited a template or a grammar, so that runs made before the edit are not resumed.

After a change that is to ship, `python -m workbench.texts` renews the digests in texts.json.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from workbench.files import write_text

_PACKAGE = Path(__file__).parent
_SHIPPED = _PACKAGE / "texts.json"
_PACKAGES = ("captioning", "dialogue", "methods")


def edits(*packages: str) -> dict[str, str]:
    """The setting `edited` for the texts of these packages; none while they are as they shipped."""
    shipped = {name: digest for name, digest in json.loads(_SHIPPED.read_bytes()).items() if name.startswith(packages)}
    changed = [each for each in _digests(shipped).items() if each not in shipped.items()]
    return {"edited": _digest(repr(changed))} if changed else {}


def _digests(names: Iterable[str]) -> dict[str, str]:
    return {name: _digest((_PACKAGE / name).read_text(encoding="utf-8")) for name in names}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def listing() -> str:
    files = (
        file for name in _PACKAGES for file in (_PACKAGE / name).rglob("*") if file.suffix in (".txt", ".lark", ".toml")
    )
    return json.dumps(_digests(sorted(file.relative_to(_PACKAGE).as_posix() for file in files)), indent=2) + "\n"


if __name__ == "__main__":
    write_text(_SHIPPED, listing())
