"""Breaks a running cluster in every way that it should survive, under a steady mixed load.

Each write adds an item of its own. So a write that is lost or applied twice shows in the
revisions, and a stale read shows as an acknowledged item that is not recalled.
"""

import argparse
import http.client
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MEMORIES = [f"m{n}" for n in range(12)]
CLIENTS = 8
PATIENCE = 60  # seconds for which a client retries, or a condition is waited for
PROXY = int(os.environ["RECENCY_PORT"])
REPLICAS = {f"replica{n}": int(os.environ[f"REPLICA{n}_PORT"]) for n in (1, 2, 3)}
NO_ANSWER = 0


def send(port: int, method: str, path: str, body: object = None, key: str = "") -> tuple[int, str]:
    headers = {"Authorization": f"Bearer {os.environ['RECENCY_API_KEY']}"}
    if key:
        headers["Idempotency-Key"] = key
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=25)
    try:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    except (OSError, http.client.HTTPException):
        return NO_ANSWER, ""
    finally:
        connection.close()


def wait_for(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def wait_until_ready() -> None:
    ports = [*REPLICAS.values(), PROXY]
    wait_for("readiness", lambda: all(send(port, "GET", "/readyz")[0] == 200 for port in ports))


def cue(item: str) -> list[int]:
    return random.Random(item).choices([-1, 1], k=64)


class Load:
    """Clients that retry, and what was acknowledged to them."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.acknowledged: dict[str, list[tuple[int, str]]] = {name: [] for name in MEMORIES}
        self.events: list[str] = []

    def call(self, port: int, method: str, path: str, body: object = None, key: str = "") -> Any:
        deadline = time.monotonic() + PATIENCE
        while True:
            status, text = send(port, method, f"/v1/memories/{path}", body, key)
            if status in (200, 201):
                return json.loads(text)
            assert status in (NO_ANSWER, 502, 503), f"{path}: {status} {text}"
            assert time.monotonic() < deadline, f"{path}: still {status} {text}"
            self.events.append(f"retries after {status or 'no answer'}")
            port = PROXY
            time.sleep(0.1)

    def run(self, client: int) -> None:
        choices = random.Random(client)
        step = 0
        while not self.stop.wait(0.01):
            step += 1
            name = choices.choice(MEMORIES)
            # Half of the requests bypass the proxy, so that replicas race and must catch up.
            port = choices.choice([PROXY] * len(REPLICAS) + list(REPLICAS.values()))
            if choices.random() < 0.3 or not self.acknowledged[name]:
                item = f"{client}-{step}"
                pairs = [{"id": item, "x": cue(item)}]
                reply = self.call(port, "POST", f"{name}/train", {"pairs": pairs}, key=item)
                self.acknowledged[name].append((reply["revision"], item))
                self.events.append("writes")
            else:
                _, item = self.acknowledged[name][-1]
                match = self.call(port, "POST", f"{name}/recall", {"x": cue(item)})["match"]
                assert match and match["id"] == item, f"a stale read of {name} on port {port}"
                self.events.append("reads")

    def verify(self) -> None:
        for name, acknowledged in self.acknowledged.items():
            count = len(acknowledged)
            revisions = sorted(revision for revision, _ in acknowledged)
            assert revisions == list(range(1, count + 1)), f"{name}: lost or doubled revisions"
            batch = {"cues": [{"x": cue(item)} for _, item in acknowledged], "patterns": False}
            for port in REPLICAS.values():
                info = self.call(port, "GET", name)
                assert (info["revision"], info["items"]) == (count, count), f"{info}, not {count}"
                results = self.call(port, "POST", f"{name}/recall/batch", batch)["results"]
                assert [r["match"]["id"] for r in results] == [item for _, item in acknowledged]


class Cluster:
    """The containers of one Compose project."""

    def __init__(self, project: str, pause: float) -> None:
        self.project = project
        self.pause = pause

    def docker(self, *arguments: str) -> str:
        return subprocess.check_output(["docker", *arguments], text=True).strip()

    def container(self, service: str) -> str:
        label = "--filter=label=com.docker.compose"
        found = self.docker("ps", "-aq", f"{label}.project={self.project}", f"{label}.service={service}")
        assert found, f"no container for {service}"
        return found

    def kill(self, service: str) -> None:
        self.docker("kill", self.container(service))
        time.sleep(self.pause)
        self.docker("start", self.container(service))

    def restart(self, service: str) -> None:
        self.docker("restart", self.container(service))

    def cut_off(self, replica: str) -> None:
        link = f"{self.project}_database", self.container(replica)
        recall = "POST", f"/v1/memories/{MEMORIES[0]}/recall", {"x": cue("")}
        wait_for("a recall", lambda: send(REPLICAS[replica], *recall)[0] == 200)
        self.docker("network", "disconnect", *link)
        for request in (recall, ("GET", "/readyz", None)):
            status, text = send(REPLICAS[replica], *request)
            assert status == 503, f"cut off, {replica} answered {request[1]} with {status} {text}"
        self.docker("network", "connect", *link)


def check_affinity(load: Load) -> None:
    for name in MEMORIES:
        load.call(PROXY, "PUT", name, {"model": "modern", "x": 64})
        load.call(PROXY, "POST", f"{name}/recall/batch", {"cues": [{"x": cue("")}]})
    metrics = [send(port, "GET", "/metrics")[1].splitlines() for port in REPLICAS.values()]
    loaded = [
        int(line.split()[1]) for lines in metrics for line in lines if line.startswith("recency_loaded_memories ")
    ]
    assert sum(loaded) == len(MEMORIES) and all(loaded), f"loaded in each replica: {loaded}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--pause", type=float, default=1, help="seconds of load between faults")
    options = parser.parse_args()
    cluster, load, replicas = Cluster(options.project, options.pause), Load(), list(REPLICAS)

    wait_until_ready()
    time.sleep(2)  # for the proxy's own checks to find every replica
    check_affinity(load)
    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(load.run, client) for client in range(CLIENTS)]
        try:
            for n in range(options.rounds):
                for fault, service in [
                    (cluster.kill, replicas[n % 3]),
                    (cluster.cut_off, replicas[(n + 1) % 3]),
                    *((cluster.restart, replica) for replica in replicas),
                    (cluster.restart, "postgres"),
                    (cluster.kill, "postgres"),
                ]:
                    time.sleep(options.pause)
                    print(fault.__name__, service, file=sys.stderr)
                    fault(service)
                    wait_until_ready()
            time.sleep(options.pause)
        finally:
            load.stop.set()
        for client in clients:
            client.result()
    load.verify()
    events = Counter(load.events)
    assert set(events) > {"reads", "writes"}, "the faults disturbed no request"
    print("Nothing lost, doubled or stale:", ", ".join(f"{n} {e}" for e, n in events.items()))


if __name__ == "__main__":
    main()
