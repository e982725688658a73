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

from recency import Client

MEMORIES = [f"m{n}" for n in range(12)]
CLIENTS = 8
PATIENCE = 60  # seconds for which a condition is waited for
PROXY = int(os.environ["RECENCY_PORT"])
REPLICAS = {f"replica{n}": int(os.environ[f"REPLICA{n}_PORT"]) for n in (1, 2, 3)}
NO_ANSWER = 0


def connect(port: int) -> Client:
    return Client(f"http://127.0.0.1:{port}")


# On its defaults. Any error that its retries let through fails the run.
CLIENT = connect(PROXY)


def send(port: int, method: str, path: str, body: object = None, key: str = "") -> tuple[int, str]:
    headers = {"Authorization": f"Bearer {os.environ['RECENCY_API_KEY']}"}
    if key:
        headers["Idempotency-Key"] = key
    # Spelt as the client spells it, so that its repeat of a write counts as the same request.
    encoded = None if body is None else json.dumps(body, separators=(",", ":"))
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=25)
    try:
        connection.request(method, path, encoded, headers)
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

    def directly(self, port: int, path: str, body: object, key: str = "") -> Any:
        """One attempt that bypasses the proxy, so that replicas race and must catch up."""
        status, text = send(port, "POST", f"/v1/memories/{path}", body, key)
        if status == 200:
            return json.loads(text)
        assert status in (NO_ANSWER, 503), f"{path}: {status} {text}"
        self.events.append(f"direct requests met {status or 'no answer'}")
        return None

    def write(self, name: str, item: str, port: int | None) -> None:
        pairs = [{"id": item, "x": cue(item)}]
        if port and (reply := self.directly(port, f"{name}/train", {"pairs": pairs}, key=item)):
            revision = reply["revision"]
        else:
            revision = CLIENT.memory(name).with_idempotency_key(item).train(pairs).revision
        self.acknowledged[name].append((revision, item))
        self.events.append("writes")

    def read(self, name: str, port: int | None) -> None:
        _, item = self.acknowledged[name][-1]
        if port and (reply := self.directly(port, f"{name}/recall", {"x": cue(item)})):
            found = reply["match"] and reply["match"]["id"]
        else:
            match = CLIENT.memory(name).recall(cue(item)).match
            found = match and match.id
        assert found == item, f"a stale read of {name}"
        self.events.append("reads")

    def run(self, client: int) -> None:
        choices = random.Random(client)
        step = 0
        while not self.stop.wait(0.01):
            step += 1
            name = choices.choice(MEMORIES)
            port = choices.choice(list(REPLICAS.values())) if choices.random() < 0.5 else None
            if choices.random() < 0.3 or not self.acknowledged[name]:
                self.write(name, f"{client}-{step}", port)
            else:
                self.read(name, port)

    def verify(self) -> None:
        for name, acknowledged in self.acknowledged.items():
            count = len(acknowledged)
            revisions = sorted(revision for revision, _ in acknowledged)
            assert revisions == list(range(1, count + 1)), f"{name}: lost or doubled revisions"
            items = [item for _, item in acknowledged]
            for port in REPLICAS.values():
                memory = connect(port).memory(name)
                info = memory.info()
                assert (info.revision, info.items) == (count, count), f"{info}, not {count}"
                results = memory.recall_batch([cue(item) for item in items])
                assert [result.match and result.match.id for result in results] == items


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


def check_affinity() -> None:
    for name in MEMORIES:
        CLIENT.create(name, x=64, model="modern").recall_batch([cue("")])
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
    check_affinity()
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
