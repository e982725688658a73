"""Sends generated requests to taught memories of every model and layer kind.

With generated names alone nearly every request would end at 404.
"""

import os
import zlib

import schemathesis
from harness import Api

T = ["###", ".#.", ".#."]
MEMORIES = {
    "bhm": ({"x": {"shape": [3, 3]}, "y": 4, "beta": 0.99}, {"x": T, "y": [1, 1, -1, -1]}),
    "real": ({"x": {"kind": "real", "size": 2}}, {"x": [0.5, -0.25]}),
    "hopfield": ({"model": "hopfield", "x": 2}, {"x": [1, -1]}),
    "kosko": ({"model": "kosko", "x": 2, "y": 1}, {"x": [1, -1], "y": [1]}),
    "willshaw": (
        {"model": "willshaw", "x": {"kind": "binary", "size": 2}},
        {"x": [1, 0]},
    ),
    "text": ({"x": {"kind": "text", "size": 64}, "half_life": 5}, {"x": "Ada"}),
    "modern": (
        {"model": "modern", "x": {"kind": "record"}, "y": {"kind": "embedding", "size": 2}},
        {"x": {"room": 3}, "y": [0.5, 2]},
    ),
}


def teach(name):
    api = Api(os.environ["RECENCY_URL"].removeprefix("http://"))
    settings, pair = MEMORIES[name]
    api.ok("PUT", f"/v1/memories/{name}", settings)
    # Earlier requests may have filled it, which is no fault.
    api.send("POST", f"/v1/memories/{name}/train", {"pairs": [{"id": "T", **pair}]})


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.path.startswith("/v1/memories/{name}/"):
        # One in eight keeps the name that was generated.
        choice = zlib.crc32(repr((case.path_parameters, case.query, case.body)).encode()) % 8
        if choice < len(MEMORIES):
            name = list(MEMORIES)[choice]
            teach(name)
            case.path_parameters["name"] = name
            if isinstance(case.body, dict) and isinstance(case.body.get("into"), str):
                into = list(MEMORIES)[len(case.body["into"]) % len(MEMORIES)]
                teach(into)
                case.body["into"] = into
