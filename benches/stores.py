"""What a recall, a write and a memory cost on a store. Needs wrk, and psql for PostgreSQL.

    python3 benches/stores.py target/release/recency /tmp/empty.db
    python3 benches/stores.py target/release/recency postgres://user@127.0.0.1/empty

The memories are default BHMs of 49 by 49 units with a half-life of 7, so they hold about 28 items.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUSY_MEMORIES = 32
SECONDS = 3
RANDOM = random.Random(0)
# Goes round the memories, and through the bodies more slowly.
WRK_SCRIPT = """
local bodies, n = {}, 0
for line in io.lines("%s") do bodies[#bodies + 1] = line end
function request()
    n = n + 1
    local body = bodies[math.floor(n / %d) %% #bodies + 1]
    return wrk.format("POST", "/v1/memories/m" .. n %% %d .. "/%s", nil, body)
end
"""


def pair() -> dict[str, list[int]]:
    return {side: RANDOM.choices([-1, 1], k=49) for side in "xy"}


class Server:
    """A running server and one connection to it."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        self.pid = process.pid
        self.url = process.stdout.readline().split()[-1]

    def each(self, method: str, route: str, body: object, memories: int) -> float:
        """Sends one request to each memory in turn. Returns the mean time in microseconds."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        encoded, started = json.dumps(body).encode(), time.perf_counter()
        for n in range(memories):
            connection.request(method, f"/v1/memories/m{n}{route}", encoded)
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status in (200, 201), text
        return (time.perf_counter() - started) / memories * 1e6

    def rate(self, route: str, bodies: list[object], connections: int) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            lines, script = Path(scratch, "bodies"), Path(scratch, "script.lua")
            lines.write_text("\n".join(map(json.dumps, bodies)))
            script.write_text(WRK_SCRIPT % (lines, BUSY_MEMORIES, BUSY_MEMORIES, route))
            wrk = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}", "-s", str(script), self.url]
            report = subprocess.check_output(wrk, text=True)
        assert "Non-2xx" not in report and "Socket errors" not in report, report
        return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])

    def resident_bytes(self) -> int:
        return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0])


@contextmanager
def serve(binary: str, store: str) -> Iterator[Server]:
    command = [binary, "serve", "--listen", "127.0.0.1:0", "--store", store, "--log-level", "warn"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def stored_bytes(store: str) -> int:
    if "://" not in store:
        return Path(store).stat().st_size
    return int(subprocess.check_output(["psql", store, "-Atc", "SELECT pg_database_size(current_database())"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("store")
    parser.add_argument("--memories", type=int, default=10_000)
    options = parser.parse_args()
    count, pairs = options.memories, [pair() for _ in range(26)]
    cue = {"x": pairs[-1]["x"]}

    with serve(options.binary, options.store) as server:
        server.each("PUT", "", {"x": 49, "y": 49, "half_life": 7}, count)
        server.each("POST", "/train", {"pairs": pairs}, count)
    print(f"stored: {stored_bytes(options.store) / count / 1000:.0f} kB a memory")

    with serve(options.binary, options.store) as server:
        idle = server.resident_bytes()
        cold, warm = (server.each("POST", "/recall", cue, count) for _ in range(2))
        print(f"loading: {cold - warm:.0f} µs and {(server.resident_bytes() - idle) / count / 1000:.0f} kB a memory")
        for route, bodies in [("recall", [cue]), ("train", [{"pairs": [pair()]} for _ in range(500)])]:
            alone, together = (server.rate(route, list(bodies), connections) for connections in (1, 32))
            print(f"{route}: {1e6 / alone:.0f} µs on one connection, {together:.0f} a second on 32")


if __name__ == "__main__":
    main()
