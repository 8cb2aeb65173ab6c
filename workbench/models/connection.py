"""Calls to a server through the openai client, with its waits and retries made visible and stoppable."""

import html
import queue
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from json import JSONDecodeError
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from workbench.errors import InputError, ModelError, Stopped
from workbench.models.protocol import Watch
from workbench.models.server import OPENAI, Server

TIMEOUT_SECONDS = 300
SILENT_SECONDS = 20
RETRIES = 4

# Each call has a thread of its own, by which the client's hooks know whom they serve.
_call = threading.local()


class ServerFault(Exception):
    """An error that a server sent, with any status. Its text may quote the key."""

    def __init__(self, status: int, body: Any) -> None:
        self.status, self.body = status, body


class Connection:
    def __init__(self, server: Server) -> None:
        self._key = server.key
        try:
            self._parts = parts = urlsplit(server.url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address:
            raise InputError(
                "A server's address (url, or OPENAI_BASE_URL) starts with http:// or https://, "
                "as in http://localhost:8000/v1."
            )
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._query = dict(parse_qsl(parts.query, keep_blank_values=True))
        in_query = [value for name, value in self._query.items() if name != "api-version"]
        self._headers = dict(server.headers)
        if self._key and "api-version" in self._query:  # Azure's addresses with a version take a key in this header
            self._headers.setdefault("api-key", self._key)
        in_headers = [value.removeprefix("Bearer ") for value in self._headers.values()]
        secrets = (self._key, parts.password, parts.query, *in_query, *in_headers)
        self._secrets = [each for each in secrets if each and len(each) > 3]

    def require_key(self) -> None:
        if not self._key and self.address == OPENAI:
            raise ModelError(
                "OPENAI_API_KEY is not set. Set it, or set OPENAI_BASE_URL to a server that needs no key. "
                'In a notebook: os.environ["OPENAI_API_KEY"] = getpass.getpass()'
            )

    def chunks(self, path: str, body: dict[str, Any], watch: Watch) -> Generator[Any, None, None]:
        """The response's events. They are read on another thread, so that Stop works while the server is silent."""
        arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        abandoned, finished = threading.Event(), object()

        def read() -> None:
            _call.abandoned, _call.arrived, _call.started = abandoned, arrived, time.monotonic()
            try:
                for chunk in self._post(path, body):
                    if abandoned.is_set():
                        break
                    arrived.put(chunk)
                arrived.put(finished)
            except Exception as error:
                arrived.put(error)

        watch.raise_if_stopped()
        threading.Thread(target=read, daemon=True).start()
        heard, patience = time.monotonic(), SILENT_SECONDS
        try:
            while True:
                watch.raise_if_stopped()
                try:
                    item = arrived.get(timeout=0.1)
                except queue.Empty:
                    if time.monotonic() - heard >= patience:
                        watch.on_notice(f"{self.address} has sent nothing for {patience:g} s. Still waiting.")
                        patience *= 2
                    continue
                heard, patience = time.monotonic(), SILENT_SECONDS
                if item is finished:
                    return
                if isinstance(item, _Notice):
                    watch.on_notice(f"{self.address} {item}")
                elif isinstance(item, Exception):
                    raise item
                else:
                    yield item
        finally:
            abandoned.set()

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        # Servers quote a wrong key with its middle starred out.
        return " ".join(re.sub(r"[\w-]+\*{4,}\w{2,}", "[key]", text).split())[:400]

    def _post(self, path: str, body: dict[str, Any]) -> Iterator[Any]:
        import openai

        try:
            # The typed methods convert each body and chunk, which takes longer than all else that a call needs.
            events = self._client.post(path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object])
            with closing(events):
                if "event-stream" in events.response.headers.get("content-type", ""):
                    yield from events
                else:
                    events.response.read()
                    yield _as_last_chunk(self._as_json(events.response))
        except ModelError:
            raise
        except Exception as error:  # the client passes on its transport's own errors, and any may quote the key
            if isinstance(error, openai.APIError) and not isinstance(error, openai.APIConnectionError):
                status, said = getattr(error, "status_code", 200), error.body or error.message
                if isinstance(said, str) and (page := _web_page(said)):
                    raise self._unusable(f"it answered {status} with {page}", _advice(status)) from None
                raise ServerFault(status, said) from None
            if isinstance(error, JSONDecodeError):
                raise self._unusable(f"its stream holds something other than JSON: {error.doc}") from None
            advice = "Is the server running?" if isinstance(error, openai.APIConnectionError) else ""
            raise self._unusable(f"{type(error).__name__}: {error}", advice) from None

    def _as_json(self, response: Any) -> Any:
        try:
            return response.json()
        except ValueError:
            sent = _web_page(response.text) or f"something other than JSON: {response.text or 'nothing'}"
            raise self._unusable(f"it answered with {sent}", _advice(response.status_code)) from None

    def _unusable(self, cause: str, advice: str = "") -> ModelError:
        cause = self.without_secrets(cause).rstrip(".")
        return ModelError(f"No usable reply came from {self.address} ({cause}). {advice}".strip())

    @cached_property
    def _client(self) -> Any:
        import openai

        headers = {"accept": "application/json", "content-type": "application/json", **self._headers}

        class Client(openai.OpenAI):
            @property
            def default_headers(self) -> dict[str, Any]:
                """The library's own would add whatever it finds in the environment, for any server."""
                return {"user-agent": self.user_agent, **headers}

        hooks: dict[str, Any] = {"request": [_check_stop, self._guard_redirect], "response": [_check_quota]}
        return Client(
            base_url=self._parts._replace(query="", fragment="").geturl(),
            api_key=self._key or "none",
            default_query=self._query,
            timeout=TIMEOUT_SECONDS,
            max_retries=RETRIES,
            on_retry=_announce,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks),
        )

    def _guard_redirect(self, request: Any) -> None:
        """On a redirect to another server the library drops Authorization. Our other credentials go with it."""
        if "authorization" not in request.headers:
            for name in self._headers:
                request.headers.pop(name, None)


class _Notice(str):
    pass


def _web_page(text: str) -> str:
    """A few words on a text that is HTML; empty for any other."""
    if not re.match(r"[\s\ufeff]*<", text):
        return ""
    title = re.search(r"<(?:title|h1)[^<>]*>\s*([^<]+)", text, re.I)
    return f'the web page "{html.unescape(title[1]).strip()}"' if title else "a web page"


def _advice(status: int) -> str:
    if status >= 500:
        return "The server, or a gateway in front of it, is failing."
    return "Is this the address of the API? That usually ends in /v1."


def _as_last_chunk(whole: Any) -> Any:
    """A response that was not streamed is complete, whether or not it says so."""
    if isinstance(whole, dict) and isinstance(whole.get("choices"), list):
        whole["choices"] = [each | {"finish_reason": each.get("finish_reason") or "stop"} for each in whole["choices"]]
    return whole


def _announce(retry: Any) -> None:
    reasons = {"http": f"answered {retry.status_code}", "timeout": "did not answer in time"}
    reason = "limits the rate (429)" if retry.status_code == 429 else reasons.get(retry.reason, "cannot be reached")
    _call.arrived.put(
        _Notice(
            f"{reason}. Try {retry.next_attempt} of {retry.max_attempts} follows in {retry.planned_delay:.1f} s; "
            f"{time.monotonic() - _call.started:.0f} s waited so far."
        )
    )


def _check_stop(request: Any) -> None:
    if _call.abandoned.is_set():
        raise Stopped("Nobody waits for this reply any more.")


def _check_quota(response: Any) -> None:
    """Spent credit has a rate limit's status, but no wait mends it."""
    if response.status_code == 429 and b"insufficient_quota" in response.read():
        response.headers["x-should-retry"] = "false"
