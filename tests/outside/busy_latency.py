"""Prints how long health checks and small recalls take, idle and while large training fills
every core. Run it from the repository's root."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import quantiles

from harness import pattern, serve

UNITS = 2048


def report(label, api, cue, going_on):
    probes = {"health": ("GET", "/healthz"), "recall": ("POST", "/v1/memories/small/recall", cue)}
    times = {name: [] for name in probes}
    while going_on():
        for name, request in probes.items():
            time.sleep(0.002)
            started = time.monotonic()
            api.ok(*request)
            times[name].append((time.monotonic() - started) * 1000)
    for name, taken in times.items():
        cuts = quantiles(taken, n=100)
        print(f"{label} {name}: median {cuts[49]:.2f} ms, 99% {cuts[98]:.2f}, most {max(taken):.1f}")


def train_large(server, name, body, until):
    api = server.api()
    api.ok("PUT", f"/v1/memories/{name}", {"x": UNITS, "y": UNITS})
    while time.monotonic() < until:
        api.ok("POST", f"/v1/memories/{name}/train", body)


def main():
    random = Random(0)
    pairs = [{"x": pattern(random, UNITS), "y": pattern(random, UNITS)} for _ in range(500)]
    body = json.dumps({"pairs": pairs, "epochs": 20}).encode()
    cue = {"x": pattern(random, 49)}
    with serve() as server, ThreadPoolExecutor(os.cpu_count()) as threads:
        api = server.api()
        api.ok("PUT", "/v1/memories/small", {"x": 49})
        api.ok("POST", "/v1/memories/small/train", {"pairs": [cue]})
        until = time.monotonic() + 2
        report("idle", api, cue, lambda: time.monotonic() < until)

        until = time.monotonic() + 10
        names = [f"large-{core}" for core in range(os.cpu_count())]
        runs = [threads.submit(train_large, server, name, body, until) for name in names]
        report("busy", api, cue, lambda: not all(run.done() for run in runs))
        for run in runs:
            run.result()


if __name__ == "__main__":
    main()
