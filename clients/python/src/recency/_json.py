"""Request bodies."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson


def encode(body: Mapping[str, Any]) -> bytes:
    """NaN, `None` and a masked entry all become `null`, which in a cue is an unknown unit."""
    try:
        encoded = orjson.dumps(body, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:
        # orjson refuses arrays of the other byte order outright. Any other fault is raised again here.
        encoded = orjson.dumps(body, _plain, orjson.OPT_NON_STR_KEYS)
    # orjson prints infinity as `null` too, where it would pass for "unknown" or "the default".
    if b"null" in encoded and _holds_infinity(body):
        raise ValueError("JSON cannot carry an infinite number")
    return encoded


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | range):
        return list(value)
    raise TypeError


def _holds_infinity(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.floating):
        return value.dtype.kind == "f" and bool(np.isinf(value).any())
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(_holds_infinity(entry) for entry in value if type(entry) is not int)
    return isinstance(value, float) and math.isinf(value)
