"""Inputs, clocks and result rows that every section shares."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy_models import Array

Json = Any
Timer = Callable[[], float]

# What is timed runs on the first core. Load generators run on the second.
CORE, OTHER_CORE = sorted(os.sched_getaffinity(0))[:2]
SECONDS = 0.5
ROUNDS = 5
random = np.random.default_rng(int(os.environ.get("BENCH_SEED", "0")))


@dataclass
class Row:
    """Seconds or bytes for one unit of work, so that less is better."""

    work: str
    size: str
    ours: float
    peer_name: str
    peer: float
    target: float | None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def signs(count: int, units: int) -> Array:
    return random.choice(np.array([-1, 1], np.float32), (count, units))


def noisy(patterns: Array, count: int) -> Array:
    """The patterns in turn, each with a tenth of its units flipped."""
    cues = patterns[np.arange(count) % len(patterns)]
    flipped = random.random(cues.shape).argsort(axis=1) < round(cues.shape[1] / 10)
    return np.where(flipped, -cues, cues)


def listed(pattern: Array) -> Json:
    return (pattern.astype(int) if (pattern == pattern.round()).all() else pattern).tolist()


def pairs(xs: Array, ys: Array | None = None) -> list[Json]:
    return [{"id": str(at), "x": x} | ({} if ys is None else {"y": listed(ys[at])}) for at, x in enumerate(listed(xs))]


def median_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds of a call, and its last result."""
    times: list[float] = []
    while sum(times) < SECONDS or (len(times) < 3 and sum(times) < 5):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def in_turn(ours: Timer, peer: Timer) -> tuple[float, float]:
    """The median of each over alternating rounds, so that a slow spell of the machine falls on both."""
    rounds = [(ours(), peer()) for _ in range(ROUNDS)]
    return statistics.median(first for first, _ in rounds), statistics.median(second for _, second in rounds)


def pinned(command: list[str], *cores: int) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores or [CORE])), *command]


def library(settings: Json, timed: list[Json], setup: list[Json] | None = None, cores: int = 1) -> Json:
    """Times library calls. Without a set-up, each round also creates the memory."""
    job = {"settings": settings, "timed": timed, "setup": setup or [], "fresh": not setup, "seconds": SECONDS}
    command = pinned([os.environ["LIBRARY_BIN"]], *[CORE, OTHER_CORE][:cores])
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def agree(what: str, ours: Any, theirs: Any, least: float = 1.0) -> None:
    """Stops the run unless at least this share of the answers are the same."""
    same = np.isclose(np.atleast_2d(ours), np.atleast_2d(theirs), atol=1e-3).all(axis=1).mean()
    if same < least:
        raise SystemExit(f"{what}: only {same:.1%} of the answers agree")
