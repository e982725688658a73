"""What the server answers: typed views of its JSON, which convert a field only when it is read."""

from collections.abc import Callable
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


class Reply:
    """`json` is the reply as it came."""

    __slots__ = ("_arrays", "json")

    def __init__(self, json: dict[str, Any], arrays: bool = False) -> None:
        self.json = json
        self._arrays = arrays

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reply) and self.json == other.json

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.json!r})"


class Field(Generic[T]):
    """One field of a reply. It is `None` where the server left it out."""

    def __init__(self, convert: Callable[[Any, bool], Any] | None = None) -> None:
        self.convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, reply: Reply | None, owner: type) -> T:
        value: Any = self if reply is None else reply.json.get(self.name)
        if reply is not None and value is not None and self.convert:
            value = self.convert(value, reply._arrays)
        return value  # type: ignore[no-any-return]


def _side(value: Any, arrays: bool) -> Any:
    """Text, records and rows of text stay as they are."""
    return np.array(value) if arrays and isinstance(value, list) and not isinstance(value[0], str) else value


def _each(reply: type[Reply]) -> Callable[[Any, bool], Any]:
    return lambda values, arrays: [reply(value, arrays) for value in values]


class Info(Reply):
    """A memory's settings, with the defaults filled in, and how full it is. `json` has the model's own settings."""

    name = Field[str]()
    model = Field[str]()
    x = Field[dict[str, Any]]()
    y = Field[dict[str, Any] | None]()
    beta = Field[float]()
    half_life = Field[float | None]()
    ttl_seconds = Field[int | None]()
    threshold = Field[float | None]()
    revision = Field[int]()
    items = Field[int]()
    load = Field[float]()


class Written(Reply):
    """The memory after a write."""

    revision = Field[int]()
    items = Field[int]()

    @property
    def lost(self) -> list[str]:
        """The young items that the write made unrecallable."""
        return list(self.json.get("lost", []))


class Outcome(Reply):
    """What became of one pair."""

    id = Field[str]()
    learned = Field[bool]()
    replaced = Field[list[str]]()


class Remembered(Outcome):
    """What became of a pair taught alone. `lost` lists the young items that it made unrecallable."""

    lost = Field[list[str]]()
    advice = Field[str | None]()


class Trained(Reply):
    """What training did. `lost` lists the young items that it made unrecallable."""

    revision = Field[int]()
    trials = Field[int]()
    pairs = Field[list[Outcome]](_each(Outcome))
    lost = Field[list[str]]()
    errors = Field[list[float] | None]()
    advice = Field[str | None]()


class Item(Reply):
    """A stored pair, as it was sent."""

    id = Field[str]()
    x = Field[Any](_side)
    y = Field[Any](_side)
    payload = Field[Any]()
    retention = Field[float]()


class Match(Item):
    """An item, and how it answers a cue. Only candidates have `accepted`."""

    similarity = Field[float]()
    strength = Field[float]()
    accepted = Field[bool | None]()


class Attractor(Reply):
    """Where the network ended."""

    kind = Field[Literal["stored", "inverse", "spurious"]]()
    id = Field[str | None]()


class Step(Reply):
    """The unrounded state after one step."""

    x = Field[Any](_side)
    y = Field[Any](_side)
    energy = Field[float | None]()


class Recall(Reply):
    """The network's state, for pattern layers, and the `match`, which is `None` for "I don't know"."""

    x = Field[Any](_side)
    y = Field[Any](_side)
    match = Field[Match | None](Match)
    candidates = Field[list[Match] | None](_each(Match))
    steps = Field[int | None]()
    stopped = Field[Literal["stable", "cycle", "limit"] | None]()
    attractor = Field[Attractor | None](Attractor)
    energy = Field[float | None]()
    trace = Field[list[Step] | None](_each(Step))


class Point(Reply):
    """Accuracy at one level of noise, as shares."""

    flips = Field[int]()
    exact = Field[float]()
    matched = Field[float]()


class Weights(NamedTuple):
    """`w` has rows of y by columns of x. `v`, for `bhm` only, is the reverse."""

    w: NDArray[np.float32]
    v: NDArray[np.float32] | None
