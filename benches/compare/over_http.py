"""The service beside FastAPI, bare axum, Redis, Chroma and SQLite."""

import os
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import redis
from harness import (
    OTHER_CORE,
    Array,
    Json,
    Row,
    Timer,
    agree,
    in_turn,
    listed,
    median_time,
    noisy,
    pairs,
    pinned,
    random,
    signs,
)
from in_process import BETA, agree_on_weights, train_and_recall
from servers import SCRATCH, Server, compact, recency_command, started

MEMORY = "/v1/memories/bench"
COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"


def chroma() -> AbstractContextManager[Server]:
    return started("chroma run --host 127.0.0.1 --port {port} --path data", ANONYMIZED_TELEMETRY="False")


def collection(server: Server, name: str) -> str:
    return f"{COLLECTIONS}/{server.call('POST', COLLECTIONS, {'name': name})['id']}"


def query(vector: Json) -> Json:
    return {"query_embeddings": [vector], "n_results": 1, "include": ["documents", "distances"]}


def beside(work: str, size: str, ours: Timer, peer_name: str, peer: Timer, target: float) -> Row:
    our_seconds, peer_seconds = in_turn(ours, peer)
    return Row(work, size, our_seconds, peer_name, peer_seconds, target)


def training_size(units: int, count: int, epochs: int, target: float) -> Row:
    xs, ys = signs(count, units), signs(count, units)
    train = compact({"pairs": pairs(xs, ys), "epochs": epochs, "order": "given"}).encode()
    cue = {"x": listed(xs[-1]), "dynamics": "sign"}
    with started(recency_command()) as server:

        def train_then_recall() -> Json:
            name = server.call("POST", "/v1/memories", {"x": units, "y": units, "beta": BETA})["name"]
            server.send("POST", f"/v1/memories/{name}/train", train)
            return server.call("POST", f"/v1/memories/{name}/recall", cue)

        in_blas = partial(train_and_recall, xs, ys, epochs)
        ours, seconds = in_turn(lambda: median_time(train_then_recall)[0], lambda: median_time(in_blas)[0])
        reply, (w, _, y) = train_then_recall(), in_blas()
    agree("HTTP training", reply["y"], y)
    agree_on_weights(reply, w, xs, ys)
    trials = count * epochs
    return Row("BHM trial, HTTP, durable", f"{units} units", ours / trials, "BLAS", seconds / trials, target)


def training() -> Iterator[Row]:
    for size in [(49, 5, 1000, 10), (256, 25, 120, 4), (1024, 100, 30, 3.5), (4096, 100, 20, 6)]:
        yield training_size(*size)


@contextmanager
def redis_timer(xs: Array, cues: Array, ids: list[int], *options: str) -> Iterator[Timer]:
    with started("redis-server --bind 127.0.0.1 --port {port}") as server:
        client = redis.Redis(port=server.port, protocol=2)
        for at, x in enumerate(listed(xs)):
            client.execute_command("VADD", "bench", "VALUES", len(x), *x, at)
        commands = [["VSIM", "bench", "VALUES", len(cue), *cue, "COUNT", 1, *options] for cue in listed(cues)]
        agree("Redis", ids, [int(client.execute_command(*command)[0]) for command in commands])
        benchmark = ["redis-benchmark", "-p", server.port, "-c", 32, "-n", 100_000 if options else 10_000, "--csv"]
        line = pinned([*map(str, benchmark + commands[0])], OTHER_CORE)
        yield lambda: 1 / float(re.findall(r'","([\d.]+)"', subprocess.check_output(line, text=True))[0])


def recall_size(server: Server, units: int, count: int, target: float) -> Iterator[Row]:
    xs, ys = signs(count, units), signs(count, units)
    cues, size = noisy(xs, 64), f"{units} units"
    bodies = [{"x": cue} for cue in listed(cues)]
    server.call("PUT", MEMORY, {"x": units, "y": units})
    server.call("POST", f"{MEMORY}/train", {"pairs": pairs(xs, ys)})
    replies = server.call("POST", f"{MEMORY}/recall/batch", {"cues": bodies})["results"]
    ids = [int(reply["match"]["id"]) for reply in replies]
    row = partial(beside, "Recall, HTTP", size, partial(server.load, [(f"{MEMORY}/recall", body) for body in bodies]))
    at_root = [("/", body) for body in bodies]

    with tempfile.NamedTemporaryFile(suffix=".npz") as weights:
        w, v = (np.array(matrix, np.float32) for matrix in server.call("GET", f"{MEMORY}/weights").values())
        np.savez(weights.name, w=w, v=v, xs=xs)
        uvicorn = f"uvicorn fastapi_peer:app --app-dir {Path(__file__).parent} --port {{port}} --no-access-log"
        with started(uvicorn, PEER_WEIGHTS=weights.name) as peer:
            agree("FastAPI", [reply["y"] for reply in replies], [peer.call("POST", "/", b)["y"] for b in bodies], 0.95)
            yield row("FastAPI", partial(peer.load, at_root), target)
    if units > 384:
        return
    with redis_timer(xs, cues, ids) as timer:
        yield row("Redis VSIM", timer, 2)
    with chroma() as peer:
        path = collection(peer, "bench")
        peer.call("POST", f"{path}/upsert", {"ids": [str(at) for at in range(count)], "embeddings": listed(xs)})
        queries = [(f"{path}/query", query(cue)) for cue in listed(cues)]
        agree("Chroma", ids, [int(peer.call("POST", *request)["ids"][0][0]) for request in queries])
        yield row("Chroma", partial(peer.load, queries), 10)
    if units > 49:
        return
    with started(os.environ["ECHO_BIN"] + " {port}") as peer:
        yield row("bare axum", partial(peer.load, at_root), 0.6)
    batches = [(f"{MEMORY}/recall/batch", {"cues": bodies * 4, "patterns": False})]
    with redis_timer(xs, cues, ids, "TRUTH", "NOTHREAD") as timer:
        work = "Cue in a batch of 256, HTTP"
        yield beside(work, size, lambda: server.load(batches, 4) / 256, "Redis VSIM, exact", timer, 2)


def recall() -> Iterator[Row]:
    for size in [(49, 5, 6), (384, 38, 3), (1024, 100, 3)]:
        with started(recency_command()) as server:
            yield from recall_size(server, *size)


def sqlite_commit_seconds() -> float:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        database = sqlite3.connect(f"{folder}/bench.db", isolation_level=None)
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE pairs (pair BLOB)")
        insert = "INSERT INTO pairs VALUES (?)"
        return median_time(lambda: [database.execute(insert, [bytes(98)]) for _ in range(500)])[0] / 500


def writes() -> Iterator[Row]:
    sent = pairs(signs(32 * 200, 49), signs(32 * 200, 49))
    with started(recency_command()) as server:
        for memory in range(32):
            server.call("PUT", f"{MEMORY}{memory}", {"x": 49, "y": 49, "half_life": 10})
        trains = [(f"{MEMORY}{at % 32}/train", {"pairs": [pair]}) for at, pair in enumerate(sent)]
        row = partial(beside, "Durable one-pair write, 32 memories, HTTP", "49 units", partial(server.load, trains))
        yield row("SQLite commit", sqlite_commit_seconds, 1)
        with chroma() as peer:
            paths = [collection(peer, f"bench{memory}") for memory in range(32)]
            bodies = [{"ids": [p["id"]], "embeddings": [p["x"]], "documents": [compact(p["y"])]} for p in sent]
            upserts = [(f"{paths[at % 32]}/upsert", body) for at, body in enumerate(bodies)]
            yield row("Chroma", partial(peer.load, upserts), 20)


def names(count: int) -> list[str]:
    words = ["".join(random.choice(list("abdegiklmnoprstu"), random.integers(4, 9))) for _ in range(200)]
    return [f"{words[at // 100]} {words[100 + at % 100]}" for at in random.choice(10_000, count, replace=False)]


def agent() -> Iterator[Row]:
    """Chroma is handed its embeddings, so only Recency pays for encoding the text."""
    keys, values, vectors = names(400), names(400), listed(signs(400, 512))
    with started(recency_command()) as server, chroma() as peer:
        server.call("PUT", MEMORY, {"x": {"kind": "text"}, "y": {"kind": "text"}, "half_life": 50})
        trains = [(f"{MEMORY}/train", {"pairs": [{"x": x, "y": y}]}) for x, y in zip(keys, values, strict=True)]
        for request in trains:
            server.call("POST", *request)
        cues = [(f"{MEMORY}/recall", {"x": key[:2] + key[3:]}) for key in keys[-50:]]
        # A letter dropped from a made-up word of four is not forgiven, and "I don't know" would be quicker to give.
        matches = [server.call("POST", *cue)["match"] for cue in cues]
        found = [values.index(match["y"]) for match in matches if match]
        cues, asked = list(compress(cues, matches)), list(compress(vectors[-50:], matches))

        path = collection(peer, "bench")
        upserts = [
            (f"{path}/upsert", {"ids": [keys[at]], "embeddings": [vectors[at]], "documents": [values[at]]})
            for at in range(200, 400)
        ]
        for request in upserts:
            peer.call("POST", *request)
        queries = [(f"{path}/query", query(vector)) for vector in asked]
        agree("Chroma", found, [values.index(peer.call("POST", *request)["documents"][0][0]) for request in queries])

        def row(work: str, ours: list[tuple[str, Json]], theirs: list[tuple[str, Json]]) -> Row:
            our_timer, peer_timer = partial(server.load, ours, 1), partial(peer.load, theirs, 1)
            return beside(f"{work}, one connection, HTTP", "512 units", our_timer, "Chroma", peer_timer, 4)

        yield row("Text recall", cues, queries)
        yield row("Durable text write", trains, upserts)


def footprint() -> Iterator[Row]:
    settings, train = compact({"x": 49, "y": 49}).encode(), compact({"pairs": pairs(signs(26, 49), signs(26, 49))})
    cue = compact({"x": listed(signs(1, 49)[0]), "top_k": 26}).encode()
    with started(recency_command()) as server:
        server.call("GET", "/readyz")
        idle = server.memory()
        yield Row("Resident, idle", "", idle, "target", 25e6, 1, "B")
        for memory in range(10_000):
            server.send("PUT", f"{MEMORY}{memory}", settings)
            server.send("POST", f"{MEMORY}{memory}/train", train.encode())
            server.send("POST", f"{MEMORY}{memory}/recall", cue)
        if not re.search(rb"loaded_memories 10000\b", server.send("GET", "/metrics")):
            raise SystemExit("not all of the memories are loaded")
        yield Row(
            "Resident, each of 10,000 memories",
            "49 units, 26 items",
            (server.memory() - idle) / 10_000,
            "target",
            60e3,
            1,
            "B",
        )
    train = compact({"pairs": pairs(signs(100, 4096), signs(100, 4096)), "epochs": 5})
    with started(recency_command()) as server:
        server.call("PUT", MEMORY, {"x": 4096, "y": 4096, "beta": BETA})
        idle = server.memory()
        for _ in range(2):
            server.send("POST", f"{MEMORY}/train", train.encode())
        allowed = 2 * (2 * 4 * 4096**2) + len(train)
        yield Row(
            "Peak over idle, training again", "4096 units", server.memory("VmHWM") - idle, "target", allowed, 1, "B"
        )
