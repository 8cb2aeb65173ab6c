"""Stand-ins for a model and for a server. They exist only here."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import workbench as wb
from workbench.models import Token

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTING = [name for name in wb.methods.METHODS if name != "explore"]


class Scripted:
    """Gives its replies in turn, the last one for ever, and keeps what it was asked."""

    id = "scripted"

    def __init__(self, *replies, follows_grammars=False):
        self.replies = [wb.Reply(reply) if isinstance(reply, str) else reply for reply in replies]
        self.follows_grammars = follows_grammars
        self.requests = []

    def complete(self, request, watch):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        watch.on_text(reply.text)
        return reply


class ScriptedServer(ThreadingHTTPServer):
    """`respond(body)` gives a status and a JSON object, a list of chunks to stream, or the bytes of a web page."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies, self.heads = [], []
        self.retry_after_ms = 1
        self.before_a_chunk = lambda chunk: None
        self.respond = lambda body: (200, chat_chunks("SELECT 1"))
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of some tests."""


def chat_chunks(*pieces, finish="stop", logprob=None):
    def chunk(text):
        logprobs = logprob and {"content": [{"token": text, "logprob": logprob}]}
        return {"choices": [{"index": 0, "delta": {"content": text}, "logprobs": logprobs}]}

    usage = {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": len(pieces)}}
    return [*map(chunk, pieces), {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}, usage]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.heads.append((self.path, self.headers))
        status, content = self.server.respond(body)
        kind = {list: "text/event-stream", bytes: "text/html"}.get(type(content), "application/json")
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After-Ms", str(self.server.retry_after_ms))
        if status == 307:
            self.send_header("Location", content)
        self.end_headers()
        if isinstance(content, list):
            for chunk in content:
                self.server.before_a_chunk(chunk)
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        else:
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


def word_overlap(self, caption, references):
    """Stands in for the three metric models."""
    words = set(caption.lower().split())
    scores = [len(words & set(each.lower().split())) / len(words | set(each.lower().split())) for each in references]
    return dict.fromkeys(vars(self), scores)


def with_probability(text, probability):
    return wb.Reply(text, tokens=(Token(text, math.log(probability)),))
