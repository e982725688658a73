"""A mixed load at 64 connections on a server of its own: python3 mixed_load.py [SECONDS]

It fails on any error, on a wrong recall, or if memory grows by a fifth between the second and the
last quarter of the run. Run it from the repository's root.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from random import Random
from statistics import median

from harness import pattern, serve

CONNECTIONS = 64
TEXT = {"kind": "text", "size": 256}
KINDS = [
    ({"x": 49, "y": 49, "half_life": 10}, lambda random: pattern(random, 49)),
    ({"x": TEXT, "y": TEXT, "half_life": 20}, lambda random: random.randbytes(6).hex()),
    ({"model": "kosko", "x": 128, "y": 128, "half_life": 2}, lambda random: pattern(random, 128)),
    ({"model": "modern", "x": 64, "y": 64, "half_life": 50}, lambda random: pattern(random, 64)),
]


class User:
    """One connection. It writes to a memory of its own and also reads its neighbour's."""

    def __init__(self, server, number):
        self.api = server.api()
        self.random = Random(number)
        self.name = f"user-{number}"
        self.path = f"/v1/memories/{self.name}"
        self.neighbour = f"/v1/memories/user-{(number + len(KINDS)) % CONNECTIONS}"
        self.settings, self.invent = KINDS[number % len(KINDS)]
        self.requests = 0
        self.send("PUT", self.path, self.settings)
        self.train()

    def send(self, method, path, body=None):
        self.requests += 1
        return self.api.ok(method, path, body)

    def train(self):
        self.pair = {"x": self.invent(self.random), "y": self.invent(self.random)}
        reply = self.send("POST", f"{self.path}/train", {"pairs": [self.pair]})
        self.taught = json.loads(reply)["pairs"][0]

    def recall(self):
        match = json.loads(self.send("POST", f"{self.path}/recall", {"x": self.pair["x"]}))["match"]
        assert not self.taught["learned"] or (match and match["id"] == self.taught["id"]), self.name

    def batch(self):
        self.send("POST", f"{self.neighbour}/recall/batch", {"cues": [{"x": self.pair["x"]}] * 20})

    def browse(self):
        paths = [f"{self.neighbour}/items", self.neighbour, "/v1/memories", "/metrics", "/readyz"]
        self.send("GET", self.random.choice(paths))

    def mcp(self):
        call = {"name": "recall", "arguments": {"memory": self.name, "cue": self.pair["x"]}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert not json.loads(self.send("POST", "/mcp", body))["result"]["isError"]

    def forget(self):
        self.send("DELETE", f"{self.path}/items/{self.taught['id']}")
        self.train()

    def decay(self):
        self.send("POST", f"{self.path}/decay", {"trials": 1})
        self.train()

    def copy(self):
        snapshot = self.send("GET", f"{self.path}/snapshot")
        self.send("PUT", f"{self.path}-copy/snapshot", snapshot)
        self.send("POST", f"{self.path}-copy/reset")
        self.send("DELETE", f"{self.path}-copy")

    def run(self, until):
        mix = {self.recall: 650, self.train: 200, self.browse: 60, self.batch: 40, self.mcp: 40}
        mix |= {self.decay: 6, self.forget: 2, self.copy: 2}
        while time.monotonic() < until:
            self.random.choices(list(mix), list(mix.values()))[0]()


def main(seconds):
    with serve() as server, ThreadPoolExecutor(CONNECTIONS) as threads:
        print(f"idle: {server.megabytes():.0f} MB", flush=True)
        users = [User(server, number) for number in range(CONNECTIONS)]
        until = time.monotonic() + seconds
        runs = [threads.submit(user.run, until) for user in users]
        samples = []
        while wait(runs, timeout=seconds / 100).not_done:
            samples.append(server.megabytes())
        errors = [run.exception() for run in runs if run.exception()]

    quarter = len(samples) // 4
    quarters = [median(samples[index * quarter :][:quarter]) for index in range(4)]
    print(f"{sum(user.requests for user in users)} requests, {len(errors)} errors")
    print("median MB by quarter:", *(f"{megabytes:.0f}" for megabytes in quarters))
    assert not errors, errors
    assert quarters[3] < 1.2 * quarters[1], "memory is not flat"


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 600)
