"""Starting servers on loopback, calling them and putting them under load."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import CORE, OTHER_CORE, Json, pinned

LOAD_SECONDS = 1
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
# Under target/, because /tmp may be in RAM, where a synced write costs nothing.
SCRATCH = Path(__file__).parents[2] / "target"
ROTATE = """
local requests, at = {}, 0
function init()
  for line in io.lines("%s") do
    local path, body = line:match("(%%S+) (.*)")
    table.insert(requests, wrk.format("POST", path, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  at = at %% #requests + 1
  return requests[at]
end
"""


def compact(body: Json) -> str:
    return json.dumps(body, separators=(",", ":"))


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int, folder: Path) -> None:
        self.process, self.port, self.folder = process, port, folder
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self.connection.request(method, path, body, HEADERS)
        response = self.connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise SystemExit(f"{method} {path}: {response.status} {reply[:500]!r}")
        return reply

    def call(self, method: str, path: str, body: Json = None) -> Json:
        # The last connection may have been closed as idle.
        self.connection.close()
        return json.loads(self.send(method, path, None if body is None else compact(body).encode()) or "null")

    def load(self, requests: list[tuple[str, Json]], connections: int = 32) -> float:
        """Seconds for each request, as wrk sends them in turn from the other core."""
        listing, script = self.folder / "requests", self.folder / "rotate.lua"
        listing.write_text("".join(f"{path} {compact(body)}\n" for path, body in requests))
        script.write_text(ROTATE % listing)
        wrk = ["wrk", "-t1", f"-c{connections}", f"-d{LOAD_SECONDS}s", "--timeout=10s", "-s", str(script)]
        report = subprocess.check_output(pinned([*wrk, f"http://127.0.0.1:{self.port}"], OTHER_CORE), text=True)
        if "Non-2xx" in report or "Socket errors" in report:
            raise SystemExit(f"errors under load:\n{report}")
        return 1 / float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])

    def memory(self, field: str = "VmRSS") -> int:
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(command: str, **environment: str) -> Iterator[Server]:
    """Runs a command, in which {port} is a free port, in a scratch folder on the timed core."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder, tempfile.NamedTemporaryFile() as log:
        line = pinned(command.format(port=port).split(), CORE)
        process = subprocess.Popen(line, cwd=folder, env=os.environ | environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while not is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{command} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield Server(process, port, Path(folder))
        finally:
            process.kill()
            process.wait()


def recency_command(store: str = "recency.db") -> str:
    return f"{os.environ['RECENCY_BIN']} serve --listen 127.0.0.1:{{port}} --store {store}"
