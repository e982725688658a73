"""Tries each default limit on a server whose memory is capped, and prints what the refusal cost.

It fails if a request is not refused or the server dies. Run it from the repository's root.
"""

import json
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import serve

CAPPED = ["prlimit", f"--data={1 << 30}"]
MIB = 1 << 20
TEXT = {"x": {"kind": "text"}}
PAIR = {"x": [1, -1, 1, -1]}


def repeated(before, element, after):
    """Nearly the largest body allowed, as one long list."""
    return before + b",".join([element] * (63 * MIB // (len(element) + 1))) + after


def snapshot_claiming(shape):
    size = 4 * shape[0] * shape[1]
    header = json.dumps({"w": {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}})
    return struct.pack("<Q", len(header)) + header.encode()


def cases():
    """Each is a name, the settings of a memory to make first, a route and a body."""
    yield "units", None, "", {"x": 16_385}
    yield "units that overflow", None, "", {"x": {"shape": [1 << 32, 1 << 32]}}
    yield "memory size", None, "", {"x": 16_384, "y": 16_384}
    yield "long shape", None, "", repeated(b'{"x":{"shape":[', b"1", b"]}}")
    modern = {"model": "modern", "x": 17}
    ons = ([bit for bit in range(17) if number >> bit & 1] for number in range(100_001))
    yield "items", modern, "/train", {"pairs": [{"x": {"on": on}} for on in ons]}
    yield "many tiny pairs", {"x": 1}, "/train", repeated(b'{"pairs":[', b'{"x":[1]}', b"]}")
    wide = {"model": "modern", "x": {"kind": "text", "size": 16_384}}
    names = [{"x": str(number)} for number in range(100_000)]
    yield (
        "items that expand",
        {**wide, "y": wide["x"]},
        "/train",
        {"pairs": [{**name, "y": name["x"]} for name in names] * 2},
    )
    yield "text", TEXT, "/train", {"pairs": [{"x": "a" * 60 * MIB}]}
    yield "text cue", TEXT, "/recall", {"x": "a" * 60 * MIB}
    record = {"x": {"kind": "record"}}
    slots = {str(number): 0 for number in range(3_000_000)}
    yield "record", record, "/train", {"pairs": [{"x": slots}]}
    yield "payload", TEXT, "/train", repeated(b'{"pairs":[{"x":"a","payload":[', b"0", b"]}]}")
    yield "long pattern", {"x": 4}, "/recall", repeated(b'{"x":[', b"1", b"]}")
    yield "many rows", {"x": 4}, "/recall", repeated(b'{"x":[', b'""', b"]}")
    yield "many exclusions", {"x": 4}, "/recall", repeated(b'{"exclude":[', b'"a"', b"]}")
    yield "many cues", {"x": 4096}, "/recall/batch", repeated(b'{"cues":[', b'{"x":{"on":[]}}', b"]}")
    yield "many empty cues", {"x": 4}, "/recall/batch", repeated(b'{"cues":[', b"{}", b"]}")
    yield "epochs", {"x": 4}, "/train", {"pairs": [PAIR], "epochs": 4_000_000_000}
    yield "iterations", None, "", {"x": 4, "iterations": 4_000_000_000}
    yield "steps", {"x": 4}, "/recall", {**PAIR, "max_steps": 4_000_000_000, "trace": True}
    yield "repeats", {"x": 4}, "/evaluate", {"flips": [1] * 100, "repeats": 4_000_000_000}
    yield "body", {"x": 4}, "/train", b" " * (64 * MIB + 1)
    yield "snapshot header", None, "/snapshot", struct.pack("<Q", 1 << 40) + b"{}"
    yield "snapshot tensor", None, "/snapshot", snapshot_claiming([1 << 20, 1 << 20])


def attempt(settings, route, body):
    with serve(wrapper=CAPPED) as server:
        api = server.api()
        if settings:
            api.ok("PUT", "/v1/memories/m", settings)
        if settings == {"x": 4}:
            api.ok("POST", "/v1/memories/m/train", {"pairs": [PAIR]})
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        started = time.monotonic()
        try:
            status, reply = api.send("POST" if settings else "PUT", f"/v1/memories/m{route}", body)
        except OSError:
            return False, "the server died"
        seconds = time.monotonic() - started
        server.api().ok("GET", "/readyz")
        code = json.loads(reply).get("code", "accepted")
        cost = f"{seconds:5.2f} s {server.megabytes('VmHWM'):5.0f} MB"
        return status in (413, 422), f"{status} {code:17} {cost}"


def crowd():
    """Many bodies at once, each within the limit on size and twenty times that once parsed."""
    body = b'{"pairs":[' + b",".join([b'{"x":[1]}'] * 1_000_000) + b"]}"
    with serve(wrapper=CAPPED) as server, ThreadPoolExecutor(64) as threads:
        server.api().ok("PUT", "/v1/memories/m", {"x": 1})
        sends = threads.map(lambda _: server.api().send("POST", "/v1/memories/m/train", body)[0], range(64))
        statuses = Counter(sends)
        server.api().ok("GET", "/readyz")
        print(f"64 large bodies at once: {dict(statuses)}, {server.megabytes('VmHWM'):.0f} MB")
        assert set(statuses) <= {413, 503}


def main():
    failed = []
    for name, *case in cases():
        refused, outcome = attempt(*case)
        print(f"{name:20} {outcome}", flush=True)
        if not refused:
            failed.append(name)
    assert not failed, failed
    crowd()


if __name__ == "__main__":
    main()
