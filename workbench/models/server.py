"""A server's address and credentials. Those in the environment belong to the environment's server, and to no other."""

import os
from dataclasses import dataclass

OPENAI = "https://api.openai.com/v1"
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")


@dataclass(frozen=True, repr=False)
class Server:
    url: str
    key: str = ""
    headers: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, url: str, key: str) -> "Server":
        """Either may be empty. A key that is given replaces the environment's, also where that is in a header."""
        usual = setting("OPENAI_BASE_URL") or OPENAI
        if url and url.rstrip("/") != usual.rstrip("/"):
            return cls(url, key)
        headers = {"openai-organization": setting("OPENAI_ORG_ID"), "openai-project": setting("OPENAI_PROJECT_ID")}
        for line in setting("OPENAI_CUSTOM_HEADERS").splitlines():
            name, _, value = line.partition(":")
            headers[name.strip().lower()] = value.strip()
        sent = [(name, value) for name, value in headers.items() if value and not (key and name in _KEY_HEADERS)]
        return cls(usual, key or setting("OPENAI_API_KEY"), tuple(sent))


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()
