"""How `bench run` scales with tasks and with workers.

    python benchmarks/scaling.py [--tasks N] [--latency SECONDS]

It runs the real command, sandbox included, against a scripted model on loopback that takes `--latency` to answer.
Memory is the peak of the command with its scheduler, and of the largest worker, without the scripts that they run.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

REPLY = '```python\nimport json\njson.dump({"total": sum(range(10))}, open("results.json", "w"))\n```'


def serve(latency: float) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(latency)
            choice = {"index": 0, "message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}
            body = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice]}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def measure(tasks: int, jobs: int, url: str) -> tuple[float, float]:
    """Print one row, and return its seconds and megabytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data").mkdir()
        line = {"request": "Add the digits 0 to 9. Report total.", "expect": {"total": {"value": 45}}}
        (folder / "suite.jsonl").write_text("".join(json.dumps({"id": f"t{n}", **line}) + "\n" for n in range(tasks)))
        command = f"-m gammasmith bench run suite.jsonl --out out --data data --system direct --jobs {jobs} --json"
        started, main, worker = time.monotonic(), 0.0, 0.0
        process = psutil.Popen(
            [sys.executable, *command.split(), "--model", "openai:scripted", "--base-url", url],
            cwd=folder, env={**os.environ, "GAMMASMITH_HOME": str(folder / "home")}, stdout=subprocess.PIPE,
        )  # fmt: skip
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                main = max(main, process.memory_info().rss / 2**20)
                worker = max([worker, *(child.memory_info().rss / 2**20 for child in process.children())])
            time.sleep(0.2)
        seconds, facts = time.monotonic() - started, json.loads(process.communicate()[0])
    if facts.get("solved") != tasks:
        sys.exit(f"Not every task was solved: {facts['message']}")
    print(f"{tasks:5} {jobs:7} {seconds:7.1f} {main:10.0f} {worker:9.0f} {os.getloadavg()[0]:5.1f}", flush=True)
    return seconds, main + worker


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", type=int, default=10, help="the smaller number of tasks")
    parser.add_argument("--latency", type=float, default=1)
    options = parser.parse_args()
    address = serve(options.latency)
    print("tasks workers seconds command-MB worker-MB  load")
    few, many, pair = (measure(n * options.tasks, jobs, address) for n, jobs in ((1, 1), (10, 1), (10, 2)))
    print(f"Ten times the tasks: {many[0] / few[0]:.1f}x the time, {many[1] / few[1]:.2f}x the memory.")
    print(f"Two workers: {many[0] / pair[0]:.2f}x as fast as one.")
