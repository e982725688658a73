"""What the scripts here share: a server of their own, and a plain client."""

import http.client
import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

BINARY = os.environ.get("RECENCY_BIN", "target/release/recency")


class Api:
    """One kept-alive connection."""

    def __init__(self, address):
        self.connection = http.client.HTTPConnection(address, timeout=300)

    def send(self, method, path, body=None):
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        self.connection.request(method, path, body)
        reply = self.connection.getresponse()
        return reply.status, reply.read()

    def ok(self, method, path, body=None):
        status, reply = self.send(method, path, body)
        assert status < 300, f"{method} {path}: {status} {reply[:300]}"
        return reply


class Server:
    def __init__(self, process):
        self.pid = process.pid
        self.address = process.stdout.readline().strip().split("http://")[1]

    def api(self):
        return Api(self.address)

    def megabytes(self, field="VmRSS"):
        """Resident memory now, or its peak with VmHWM."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def serve(*options, wrapper=(), store=None):
    """The release binary on a free port of loopback, with a temporary SQLite store unless one is given."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*wrapper, BINARY, "--listen", "127.0.0.1:0", "--store", store or f"{folder}/store.db"]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Server(process)
            finally:
                process.kill()


def pattern(random, units):
    return random.choices([-1, 1], k=units)
