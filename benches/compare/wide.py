"""Everything else that users call, at a usual size and at ten times that, to show how it grows."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import recency
from harness import Json, listed, median_time, random, signs
from over_http import MEMORY, names
from report import amount
from servers import Server, compact, recency_command, started

Values = Callable[[int, int], list[Json]]


def bipolar(count: int, units: int) -> list[Json]:
    return list(listed(signs(count, units)))


def sparse(count: int, units: int) -> list[Json]:
    return [{"on": random.choice(units, 10, replace=False).tolist()} for _ in range(count)]


def floats(count: int, units: int) -> list[Json]:
    return list(random.uniform(-1, 1, (count, units)).round(4).tolist())


def texts(count: int, _: int) -> list[Json]:
    return [f"{name} {at}" for at, name in enumerate(names(1000) * (count // 1000 + 1))][:count]


def records(count: int, _: int) -> list[Json]:
    return [{"person": at, "room": at % 7, "holding": at % 11} for at in range(count)]


VALUES: dict[str, Values] = {
    "bipolar": bipolar,
    "binary": sparse,
    "real": floats,
    "embedding": floats,
    "text": texts,
    "record": records,
}
SMALL_AND_LARGE = [(150, 15), (1500, 150)]
# Settings, the layers' kind, and units with items.
CASES: list[tuple[Json, str, list[tuple[int, int]]]] = [
    ({"model": "bhm"}, "bipolar", SMALL_AND_LARGE),
    ({"model": "bhm", "rule": "symmetric"}, "bipolar", SMALL_AND_LARGE),
    ({"model": "bhm", "features": 2048}, "bipolar", [(49, 26), (49, 130)]),
    ({"model": "bhm", "features": 8192}, "bipolar", [(490, 260)]),
    ({"model": "bhm"}, "real", SMALL_AND_LARGE),
    ({"model": "bhm", "half_life": 50}, "text", [(500, 200), (5000, 200)]),
    ({"model": "bhm"}, "record", [(500, 40), (500, 400)]),
    ({"model": "bhm"}, "embedding", [(384, 30), (384, 300)]),
    *(({"model": "hopfield", "rule": rule}, "bipolar", SMALL_AND_LARGE) for rule in ["hebb", "storkey", "projection"]),
    ({"model": "hopfield", "rule": "covariance", "sparsity": 0.01}, "binary", [(1000, 30), (1000, 300)]),
    ({"model": "kosko"}, "bipolar", SMALL_AND_LARGE),
    ({"model": "willshaw"}, "binary", [(1000, 400), (1000, 4000)]),
    *(({"model": "modern"}, kind, [(384, 10_000), (384, 100_000)]) for kind in ["bipolar", "embedding", "text"]),
]
OPERATIONS = ["Train all", "One more", "Recall", "Stranger", "Evaluate", "Weights", "Snapshot", "Load", "Forget"]


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header(cells: list[str]) -> str:
    return f"\n{table_line(cells)}\n{table_line(['---'] * len(cells))}"


def seconds(*calls: Callable[[], object]) -> str:
    """The median time of the calls, each made once."""
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return amount(float(np.median(times)), "s")


def operations(server: Server, settings: Json, kind: str, units: int, count: int) -> list[str]:
    def request(method: str, route: str, body: Json = None) -> Callable[[], bytes]:
        return partial(server.send, method, MEMORY + route, None if body is None else compact(body).encode())

    is_modern, layer = settings["model"] == "modern", {"kind": kind, "size": units}
    is_auto, is_pattern = is_modern or "rule" in settings, kind in ["bipolar", "binary", "real"]
    xs = VALUES[kind](count, units)
    ys = xs if is_auto else VALUES[kind](count, units)
    # The last five are taught one at a time.
    count -= 5
    pairs = [{"id": str(at), "x": x} | ({} if is_auto else {"y": ys[at]}) for at, x in enumerate(xs)]
    trains = [
        request("POST", "/train", {"pairs": pairs[at : min(count, at + 10_000)]}) for at in range(0, count, 10_000)
    ]
    server.call("PUT", MEMORY, settings | {"x": layer} | ({} if is_auto else {"y": layer}))
    cells = [
        seconds(lambda: [train() for train in trains]),
        seconds(*(request("POST", "/train", {"pairs": [pair]}) for pair in pairs[count:])),
        seconds(*(request("POST", "/recall", {"x": x}) for x in xs[-9:])),
        seconds(*(request("POST", "/recall", {"x": x}) for x in VALUES[kind](5, units))) if is_pattern else "",
        seconds(request("POST", "/evaluate", {"flips": [units // 20]})) if is_pattern else "",
        seconds(request("GET", "/weights")) if not is_modern and units < 4096 else "",
        seconds(request("GET", "/snapshot")),
    ]
    snapshot = request("GET", "/snapshot")()
    request("DELETE", "")()
    first_recall = request("POST", "/recall", {"x": xs[-1]})
    cells.append(seconds(lambda: (server.send("PUT", f"{MEMORY}/snapshot", snapshot), first_recall())))
    cells.append(seconds(request("DELETE", f"/items/{count}")))
    request("DELETE", "")()
    return cells


def models() -> Iterator[str]:
    yield header(["Memory", "Units × items", *OPERATIONS])
    with started(recency_command()) as server:
        for settings, kind, sizes in CASES:
            name = " ".join([settings["model"], *([settings["rule"]] if "rule" in settings else []), kind])
            name += f", {settings['features']:,} features" if "features" in settings else ""
            for units, count in sizes:
                yield table_line([name, f"{units:,} × {count:,}", *operations(server, settings, kind, units, count)])


def interface_times(server: Server, scale: int) -> dict[str, str]:
    units, url = 150 * scale, f"http://127.0.0.1:{server.port}"
    xs = signs(15 * scale, units)
    for memory in range(1000 * scale):
        server.send("PUT", f"{MEMORY}{memory}", b'{"x": 4}')
    client = recency.Client(url)
    patterns = client.create("bench", x=units)
    lines = "".join(compact({"x": x}) + "\n" for x in listed(xs)).encode()
    call = {"name": "recall", "arguments": {"memory": "bench", "cue": listed(xs[0])}}
    tool = compact({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()

    def command(*arguments: str) -> None:
        environment = os.environ | {"RECENCY_URL": url}
        line = [os.environ["RECENCY_BIN"], *arguments, "bench", "-", "--json"]
        subprocess.run(line, input=lines, env=environment, stdout=subprocess.DEVNULL, check=True)

    def over_mcp() -> None:
        if b'"isError":true' in server.send("POST", "/mcp", tool):
            raise SystemExit("the MCP recall failed")

    calls: dict[str, Callable[[], object]] = {
        "Command line: train 15 patterns of 150 units": lambda: command("train"),
        "Command line: recall them": lambda: command("recall"),
        "Python client: recall one": lambda: patterns.recall(xs[0]),
        "MCP: recall one": over_mcp,
        "Python client: list 1,000 memories": lambda: list(client.memories()),
    }
    return {name: amount(median_time(call)[0], "s") for name, call in calls.items()}


def interfaces() -> Iterator[str]:
    yield header(["Work", "Time", "With each number ten times as large"])
    columns = []
    for scale in [1, 10]:
        with started(recency_command()) as server:
            columns.append(interface_times(server, scale))
    yield from (table_line([name, *(column[name] for column in columns)]) for name in columns[0])


def endurance() -> Iterator[str]:
    """100,000 single writes to a text memory with a half-life of 50."""
    yield header(["Writes", "Median write", "Items", "Snapshot", "Store on disk", "Young names found with a typo"])
    with started(recency_command()) as server:
        server.call("PUT", MEMORY, {"x": {"kind": "text"}, "y": {"kind": "text"}, "half_life": 50})
        for quarter in range(1, 5):
            keys = [name for _ in range(5) for name in names(5000)]
            bodies = [compact({"pairs": [{"x": x, "y": y}]}).encode() for x, y in zip(keys, keys[::-1], strict=True)]
            write = seconds(*(partial(server.send, "POST", f"{MEMORY}/train", body) for body in bodies))
            cues = [{"x": key[:2] + key[3:]} for key in keys[-50:]]
            results = server.call("POST", f"{MEMORY}/recall/batch", {"cues": cues})["results"]
            found = sum(
                (result["match"] or {}).get("x") == key for result, key in zip(results, keys[-50:], strict=True)
            )
            snapshot = len(server.send("GET", f"{MEMORY}/snapshot"))
            disk = sum(file.stat().st_size for file in server.folder.iterdir())
            sizes = [str(server.call("GET", MEMORY)["items"]), amount(snapshot, "B"), amount(disk, "B")]
            yield table_line([f"{25_000 * quarter:,}", write, *sizes, f"{found} of 50"])
