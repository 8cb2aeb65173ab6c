"""1,000 examples, 32 at once, against a scripted server that takes 200 ms a call and fails one in ten.

python benchmarks/sweeps.py
"""

import json
import multiprocessing
import os
import random
import shutil
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import workbench as wb

EXAMPLES, WORKERS, SECONDS, FAILING = 1000, 32, 0.2, 0.1


class Scripted(BaseHTTPRequestHandler):
    """Gives the gold query, so that every answer is judged in full. A failure takes as long, and names no delay."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1
    chance = random.Random(0)

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question = body["messages"][-1]["content"].rpartition("### Question: ")[2].rpartition(" (")[0]
        time.sleep(SECONDS)
        chunk = {"choices": [{"index": 0, "delta": {"content": self.server.golds[question]}, "finish_reason": "stop"}]}
        fails = self.chance.random() < FAILING
        text = b'{"error": {"message": "scripted"}}' if fails else f"data: {json.dumps(chunk)}\n\n".encode()
        self.send_response(500 if fails else 200)
        self.send_header("Content-Type", "application/json" if fails else "text/event-stream")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments: Any) -> None:
        pass


def main() -> None:
    teaching = wb.load_dataset("teaching")
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
    server.golds = {example.question: example.sql for example in teaching}
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(WORKBENCH_HOME=home, OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}/v1")
        shutil.copytree(teaching.path.parent / "database", Path(home, "set", "database"))
        # Numbered, so that no reply comes from the cache.
        examples = (teaching[number % len(teaching)] for number in range(EXAMPLES))
        records = [
            {"question": f"{e.question} ({n})", "query": e.sql, "db_id": e.db_id} for n, e in enumerate(examples)
        ]
        Path(home, "set", "dev.json").write_text(json.dumps(records), encoding="utf-8")
        sweep = wb.Sweep(Path(home, "set"), model="openai:scripted", method="standard")
        started, computing = time.perf_counter(), time.process_time()
        (run,) = sweep.run(WORKERS, on_progress=lambda progress: None).runs()
        seconds, computing = time.perf_counter() - started, time.process_time() - computing
    ideal = EXAMPLES * SECONDS / WORKERS
    print(f"Ideal: {ideal:.2f} s with no failure, {ideal / (1 - FAILING):.2f} s with each failed call made again")
    print(f"Measured, from a cold start: {seconds:.2f} s, with {computing:.1f} s of processor time")
    print(f"{len(run.results):,} of {EXAMPLES:,} saved, {sum(result.verdicts['ts'] for result in run.results):,} right")


if __name__ == "__main__":
    main()
