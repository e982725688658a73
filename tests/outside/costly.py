"""Sends the costliest requests that are inside every default limit, and prints what they cost the server and its other
clients. It fails on a wrong reply, or on too much RAM or disk. Run it from the repository's root.

Arguments pick cases by name.
"""

import json
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from harness import pattern, serve

CAPPED = ["prlimit", f"--data={4 << 30}"]
MEMORY = "/v1/memories/m"
NOTES = {"model": "modern", "x": {"kind": "text"}, "y": {"kind": "text"}}
random = Random(0)
WORDS = ["".join(random.choices("abdegiklmnoprstu", k=random.randint(3, 9))) for _ in range(5000)]


def prose(size):
    return " ".join(random.choices(WORDS, k=size // 6))[:size]


def patterns(count, units, sides="x"):
    return [{side: pattern(random, units) for side in sides} for _ in range(count)]


def timed(work, *arguments):
    started = time.monotonic()
    result = work(*arguments)
    return time.monotonic() - started, result


def fill(api, settings, pairs, path=MEMORY, at_once=500):
    api.ok("PUT", path, settings)
    for first in range(0, len(pairs), at_once):
        api.ok("POST", f"{path}/train", {"pairs": pairs[first : first + at_once]})


def beside(probe, work):
    """The result of `work`, and the milliseconds of each `probe` that was made meanwhile."""
    times = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while len(times) < 2 or not running.done():
            times.append(1000 * timed(probe)[0])
            time.sleep(0.001)
    return running.result(), times


def refused(what, server, request, code):
    seconds, (status, reply) = timed(server.api().send, "POST", f"{MEMORY}/recall/batch", request)
    assert (status, json.loads(reply).get("code")) == (413, code), f"{what}: {status} after {seconds:.1f} s"
    print(f"{what}: 413 after {seconds:.2f} s, peak {server.megabytes('VmHWM'):.0f} MB")


def large_replies():
    with serve(wrapper=CAPPED) as server:
        notes = [{"x": f"note {number}", "y": prose(4000)} for number in range(1000)]
        fill(server.api(), NOTES, [*notes, {"x": "long", "y": prose(60_000)}])
        refused("1,000 cues with top_k 500", server, {"cues": [{"x": "note 1"}] * 1000, "top_k": 500}, "too_large")
        refused("50,000 cues for 60 kB", server, {"cues": [{"x": "long"}] * 50_000}, "too_large")


def departed_clients():
    with serve() as server:
        api = server.api()
        fill(api, {"x": 128, "y": 128}, patterns(12, 128, "xy"))
        fill(api, {"x": 1024, "y": 1024}, patterns(100, 1024, "xy"), "/v1/memories/other")
        body = json.dumps({"repeats": 300_000, "flips": [40, 50, 60]})
        host, port = server.address.split(":")
        clients = [socket.create_connection((host, int(port))) for _ in range(os.cpu_count())]
        for client in clients:
            head = f"POST {MEMORY}/evaluate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            client.sendall((head + body).encode())
        while b"recency_queue_depth %d" % len(clients) not in api.ok("GET", "/metrics"):
            time.sleep(0.01)
        for name, units in [("other", 1024), ("m", 128)]:
            seconds, _ = timed(api.ok, "POST", f"/v1/memories/{name}/train", {"pairs": patterns(1, units, "xy")})
            print(f"a write to {name!r} while every core evaluates 'm': {1000 * seconds:.0f} ms")
        left = time.monotonic()
        for client in clients:
            client.close()
        while b"recency_queue_depth 0" not in api.ok("GET", "/metrics"):
            assert time.monotonic() - left < 30, "the reads go on"
        print(f"the reads stop {1000 * (time.monotonic() - left):.0f} ms after their clients leave")


def endless_batches():
    notes = [{"x": prose(4000), "y": "a"} for _ in range(1000)]
    blending = {"model": "modern", "x": 384, "sharpness": 0.01}
    for what, settings, pairs, request in [
        ("strangers", {"x": 1500, "y": 1500}, patterns(150, 1500, "xy"), {"cues": patterns(6000, 1500)}),
        ("long texts", NOTES, notes, {"cues": [{"x": prose(4000)} for _ in range(2000)], "top_k": 3}),
        ("blends", blending, patterns(20_000, 384), {"cues": patterns(10_000, 384)}),
    ]:
        with serve() as server:
            fill(server.api(), settings, pairs)
            refused(what, server, {**request, "patterns": False}, "too_much_work")


def typos():
    with serve() as server:
        api, other = server.api(), server.api()
        # Each text has the typo within a word, so each must be taken apart to learn that it is no word of its own.
        texts = [{"x": prose(30_000) + " xstatiomx", "y": "a"} for _ in range(1400)]
        fill(api, NOTES, [*texts, {"x": "station", "y": "b"}])

        def recall_all():
            return [timed(api.ok, "POST", f"{MEMORY}/recall", {"x": "statiom"}) for _ in range(10)]

        recalls, times = beside(lambda: other.ok("GET", "/healthz"), recall_all)
        assert all(json.loads(reply)["match"]["y"] == "b" for _, reply in recalls)
        slowest, usual = 1000 * max(seconds for seconds, _ in recalls), quantiles(times, n=100, method="inclusive")[98]
        print(f"a typo among long texts: {slowest:.0f} ms; health checks 99% {usual:.1f} ms, most {max(times):.1f}")


def large_loads():
    with TemporaryDirectory() as folder:
        pair, paths = patterns(1, 8000, "xy"), [f"{MEMORY}{number}" for number in range(4)]
        with serve(store=f"{folder}/store.db") as server:
            for path in paths:
                fill(server.api(), {"x": 8000, "y": 8000}, pair, path)
        with serve(store=f"{folder}/store.db", wrapper=CAPPED) as server, ThreadPoolExecutor(4) as threads:
            recalls = threads.map(lambda path: server.api().ok("POST", f"{path}/recall", {"x": pair[0]["x"]}), paths)
            seconds, replies = timed(list, recalls)
            assert all(json.loads(reply)["y"] == pair[0]["y"] for reply in replies)
            peak = server.megabytes("VmHWM") * 1e6 / (1 << 30)
            print(f"four loads of 488 MiB: {seconds:.1f} s, peak {peak:.2f} GiB on a budget of 1")
            assert peak < 1.5


def many_decays():
    with TemporaryDirectory() as folder:
        pairs = patterns(5, 2048, "xy")
        with serve(store=f"{folder}/store.db") as server:
            api = server.api()
            fill(api, {"x": 2048, "y": 2048, "beta": 0.9999}, pairs)
            decaying, _ = timed(lambda: [api.ok("POST", f"{MEMORY}/decay", {"trials": 1}) for _ in range(2000)])
        with serve(store=f"{folder}/store.db") as server:
            seconds, reply = timed(server.api().ok, "POST", f"{MEMORY}/recall", {"x": pairs[0]["x"]})
            assert json.loads(reply)["y"] == pairs[0]["y"]
            print(f"2,000 decays of {decaying / 2:.1f} ms; the first recall after a restart: {1000 * seconds:.0f} ms")


def large_writes():
    with serve(wrapper=CAPPED) as server:
        api, other = server.api(), server.api()
        fill(api, {"x": 7000, "y": 7000}, [{"id": str(id), **pair} for id, pair in enumerate(patterns(3, 7000, "xy"))])
        other.ok("PUT", "/v1/memories/other", {"model": "modern", "x": 64})

        def write():
            other.ok("POST", "/v1/memories/other/train", {"pairs": patterns(1, 64)})

        for path in [f"{MEMORY}/items/0", f"{MEMORY}/items/1", MEMORY]:
            (seconds, _), times = beside(write, lambda path=path: timed(api.ok, "DELETE", path))
            print(f"DELETE {path}, of 392 MB: {seconds:.1f} s; other writes wait at most {max(times):.0f} ms")


def wide_patterns():
    layer = {"kind": "binary", "size": 16_384}
    for count in (20_000, 100_000):
        pairs = [{side: {"on": random.sample(range(16_384), 14)} for side in "xy"} for _ in range(count)]
        with TemporaryDirectory() as folder, serve(store=f"{folder}/store.db", wrapper=CAPPED) as server:
            api = server.api()
            fill(api, {"model": "willshaw", "x": layer, "y": layer}, pairs, at_once=count)
            loaded = float(api.ok("GET", "/metrics").split(b"\nrecency_loaded_bytes ")[1].split()[0])
            disk = sum(file.stat().st_size for file in Path(folder).iterdir())
            copy = api.ok("PUT", f"{MEMORY}-copy/snapshot", api.ok("GET", f"{MEMORY}/snapshot"))
            print(f"{count:,} wide pairs: {loaded / 1e6:.0f} MB in RAM, {disk / 1e6:.0f} MB on disk, and they import")
            assert json.loads(copy)["items"] == count and disk <= 4 * loaded


def forgetting():
    with serve() as server:
        api, other = server.api(), server.api()
        api.ok("PUT", MEMORY, {"model": "modern", "x": {"kind": "embedding", "size": 384}})
        api.ok("PUT", "/v1/memories/other", {"model": "modern", "x": 64})

        def teach(ids):
            pairs = [{"id": str(id), "x": list(random.randbytes(384))} for id in ids]
            return timed(api.ok, "POST", f"{MEMORY}/train", json.dumps({"pairs": pairs}).encode())[0]

        for first in range(0, 99_980, 4999):
            teach(range(first, first + 4999))
        # The first waits for any compaction that the filling brought on.
        write = median(teach([id]) for id in range(99_980, 100_000))

        ids = random.sample(range(100_000), 40)

        def forget_some():
            return [timed(api.ok, "DELETE", f"{MEMORY}/items/{ids.pop()}")[0] for _ in range(20)]

        forget = median(forget_some())
        _, times = beside(lambda: other.ok("POST", "/v1/memories/other/train", {"pairs": patterns(1, 64)}), forget_some)
        print(f"1 of 100,000 embeddings: a write {1000 * write:.1f} ms, a forget {1000 * forget:.1f} ms", end="; ")
        print(f"other writes wait at most {max(times):.0f} ms")


CASES = [
    large_replies,
    departed_clients,
    endless_batches,
    typos,
    large_loads,
    many_decays,
    large_writes,
    wide_patterns,
    forgetting,
]

if __name__ == "__main__":
    for case in CASES:
        if case.__name__ in sys.argv or len(sys.argv) == 1:
            case()
            sys.stdout.flush()
