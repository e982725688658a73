"""The server's routes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict
from urllib.parse import quote, urlencode

import numpy as np

from ._http import Transport, header
from ._json import encode
from ._replies import Info, Item, Point, Recall, Remembered, Trained, Weights, Written

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# A number of bipolar units, a grid's (rows, columns), "text" or "record", or the layer in full.
Layer = int | tuple[int, int] | str | Mapping[str, Any]
Dynamics = Literal["auto", "sign", "cubic", "async", "sync"]


class Pair(TypedDict, total=False):
    """One association to teach. Only `x` is needed, and `y` where the memory has that layer."""

    x: Any
    y: Any
    id: str
    payload: Any
    beta: float


class Settings(TypedDict, total=False):
    model: Literal["bhm", "hopfield", "kosko", "willshaw", "modern"]
    beta: float
    half_life: float
    ttl_seconds: int
    threshold: float
    rule: str
    features: int
    delta: float
    eta: float
    iterations: int
    sparsity: float
    bias: Any
    sharpness: float


class TrainOptions(TypedDict, total=False):
    beta: float
    epochs: int
    order: Literal["shuffled", "given"]
    seed: int


class RecallOptions(TypedDict, total=False):
    threshold: float
    top_k: int
    exclude: Sequence[str]
    dynamics: Dynamics
    max_steps: int
    clamp: bool
    trace: bool
    patterns: bool
    seed: int


class EvaluateOptions(TypedDict, total=False):
    flips: Sequence[int]
    repeats: int
    lesion: float
    dynamics: Dynamics
    max_steps: int
    seed: int


class Client:
    """One server. Threads may share a client, and it keeps its connections alive.

    `url` and `api_key` default to RECENCY_URL (or http://127.0.0.1:7411) and RECENCY_API_KEY. `timeout` is the longest
    silence within one attempt. A call that gets no reply, or status 408, 429, 502, 503 or 504, is retried for
    `retry_for` seconds: by default 30, or 1 until the first connection is made. No write is applied twice.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 300,
        retry_for: float | None = None,
    ) -> None:
        url = url or os.environ.get("RECENCY_URL") or "http://127.0.0.1:7411"
        api_key = os.environ.get("RECENCY_API_KEY") if api_key is None else api_key
        self._transport = Transport(url, api_key, timeout, retry_for)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def close(self) -> None:
        """Closes the idle connections."""
        self._transport.idle.clear()

    def memory(self, name: str) -> Memory:
        """A handle on an existing memory. It sends nothing."""
        return Memory(self._transport, name)

    def create(
        self, name: str | None = None, *, x: Layer, y: Layer | None = None, **settings: Unpack[Settings]
    ) -> Memory:
        """Creates a memory, or opens it if it exists with the same settings. Without a name it gets a UUID."""
        body = encode({"x": _layer(x), "y": _layer(y), **settings})
        method, path = ("POST", "/v1/memories") if name is None else ("PUT", _path(name))
        return self.memory(self._transport.parsed(method, path, body, _once(None))["name"])

    def import_snapshot(self, name: str, snapshot: bytes) -> Memory:
        """Creates a memory from the bytes of a snapshot. The name must be free."""
        self._transport.request("PUT", f"{_path(name)}/snapshot", bytes(snapshot), _once(None))
        return self.memory(name)

    def memories(self) -> Iterator[Info]:
        """Every memory, in the order of their names."""
        return map(Info, _pages(self._transport, "/v1/memories", "memories"))

    def ready(self) -> None:
        """Returns once the server and its store answer."""
        self._transport.parsed("GET", "/readyz")


class Memory:
    """A memory on a server. Get one from `Client.create` or `Client.memory`."""

    def __init__(self, transport: Transport, name: str, idempotency_key: str | None = None) -> None:
        self.name = name
        self._transport, self._path, self._key = transport, _path(name), idempotency_key

    def __repr__(self) -> str:
        return f"Memory({self.name!r})"

    def with_idempotency_key(self, key: str) -> Memory:
        """A handle for one write under your own key, which even another process can then repeat safely for 24 hours."""
        return Memory(self._transport, self.name, key)

    def info(self) -> Info:
        return Info(self._transport.parsed("GET", self._path))

    def train(self, pairs: Iterable[Any], **options: Unpack[TrainOptions]) -> Trained:
        """Teaches pairs, all or none.

        Each is a `Pair` dictionary, an `(x, y)` tuple or just an `x`, so `train(zip(xs, ys))` and `train(xs)` work.
        """
        return Trained(self._write("train", {"pairs": [_pair(pair) for pair in _many(pairs)], **options}))

    def remember(
        self, x: Any, y: Any = None, *, id: str | None = None, payload: Any = None, beta: float | None = None
    ) -> Remembered:
        """Teaches one pair. It replaces the items that have its `id` or its `x`."""
        pair = _given(x=x, y=y, id=id, payload=payload, beta=beta)
        reply = self._write("train", {"pairs": [pair]})
        return Remembered({**reply["pairs"][0], **_given(lost=reply["lost"], advice=reply.get("advice"))})

    def recall(
        self, x: Any = None, *, y: Any = None, arrays: bool | None = None, **options: Unpack[RecallOptions]
    ) -> Recall:
        """Recalls from `x` or from `y`. An array cue gets arrays back, unless `arrays` says otherwise."""
        side, cue = _cue(x, y)
        reply = self._transport.parsed("POST", f"{self._path}/recall", encode({side: cue, **options}))
        return Recall(reply, isinstance(cue, np.ndarray) if arrays is None else arrays)

    def recall_batch(
        self,
        x: Iterable[Any] | None = None,
        *,
        y: Iterable[Any] | None = None,
        arrays: bool | None = None,
        **options: Unpack[RecallOptions],
    ) -> list[Recall]:
        """Recalls from many cues, such as the rows of an array, in one request."""
        side, given = _cue(x, y)
        cues = list(_many(given))
        if not cues:
            return []
        body = encode({"cues": [{side: cue} for cue in cues], **options})
        results = self._transport.parsed("POST", f"{self._path}/recall/batch", body)["results"]
        arrays = isinstance(cues[0], np.ndarray) if arrays is None else arrays
        return [Recall(result, arrays) for result in results]

    def decay(self, trials: int, *, beta: float | None = None) -> Written:
        """Lets trials pass with nothing presented."""
        return Written(self._write("decay", _given(trials=trials, beta=beta)))

    def consolidate(self, into: Memory | str) -> Trained:
        """Teaches this memory's items, oldest first, to another."""
        return Trained(self._write("consolidate", {"into": into if isinstance(into, str) else into.name}))

    def evaluate(self, **options: Unpack[EvaluateOptions]) -> list[Point]:
        """Measures recall against noise."""
        reply = self._transport.parsed("POST", f"{self._path}/evaluate", encode(options))
        return [Point(point) for point in reply["points"]]

    def items(self, *, arrays: bool = False) -> Iterator[Item]:
        """Every item, newest first."""
        return (Item(item, arrays) for item in _pages(self._transport, f"{self._path}/items", "items"))

    def item(self, id: str, *, arrays: bool = False) -> Item:
        return Item(self._transport.parsed("GET", self._item_path(id)), arrays)

    def forget(self, id: str) -> list[str]:
        """Removes an item, and every trace of it in the weights. Returns the young items that this cost."""
        reply = self._transport.request("DELETE", self._item_path(id), headers=_once(self._key))
        return Written(self._transport.decoded(reply)).lost if reply else []

    def weights(self) -> Weights:
        reply = self._transport.parsed("GET", f"{self._path}/weights")
        return Weights(np.array(reply["w"], np.float32), np.array(reply["v"], np.float32) if "v" in reply else None)

    def snapshot(self) -> bytes:
        """The whole memory as one safetensors file."""
        return self._transport.request("GET", f"{self._path}/snapshot")

    def reset(self) -> Written:
        """Empties the memory and keeps its settings."""
        return Written(self._write("reset", {}))

    def delete(self) -> None:
        self._transport.request("DELETE", self._path, headers=_once(self._key))

    def _write(self, route: str, body: Mapping[str, Any]) -> Any:
        return self._transport.parsed("POST", f"{self._path}/{route}", encode(body), _once(self._key))

    def _item_path(self, id: str) -> str:
        # The id goes in the query, because proxies resolve "." and ".." in a path.
        return f"{self._path}/item?id={quote(id, safe='')}"


def _path(name: str) -> str:
    if not name[:1].isalnum():
        raise ValueError(f"{name!r} is not a memory's name, which starts with a letter or digit")
    return f"/v1/memories/{quote(name, safe='')}"


def _once(key: str | None) -> list[bytes]:
    return [header("Idempotency-Key", os.urandom(16).hex() if key is None else key)]


def _pages(transport: Transport, path: str, field: str) -> Iterator[dict[str, Any]]:
    query: dict[str, Any] = {"limit": 1000}
    while True:
        page = transport.parsed("GET", f"{path}?{urlencode(query)}")
        yield from page[field]
        if page["next"] is None:
            return
        query["after"] = page["next"]


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _layer(layer: Layer | None) -> Any:
    if isinstance(layer, str):
        return {"kind": layer}
    return {"shape": layer} if isinstance(layer, tuple | list) else layer


def _cue(x: Any, y: Any) -> tuple[str, Any]:
    if (x is None) == (y is None):
        raise TypeError("give either x or y, and the other side is recalled")
    return ("x", x) if y is None else ("y", y)


def _many(values: Iterable[Any]) -> Iterable[Any]:
    # Iterating over either would quietly use its letters or its keys.
    if isinstance(values, str | Mapping):
        raise TypeError(f"expected a list, not one {type(values).__name__}: put it in [ ]")
    return values


def _pair(pair: Any) -> Any:
    if isinstance(pair, Mapping):
        return pair
    if isinstance(pair, tuple) and len(pair) == 2:
        return {"x": pair[0], "y": pair[1]}
    return {"x": pair}
