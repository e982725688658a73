"""A client for Recency, the associative-memory service."""

from ._client import Client, Memory, Pair
from ._errors import Problem, RecencyError, Unreachable
from ._replies import Attractor, Info, Item, Match, Outcome, Point, Recall, Remembered, Step, Trained, Weights, Written

__all__ = [
    "Attractor",
    "Client",
    "Info",
    "Item",
    "Match",
    "Memory",
    "Outcome",
    "Pair",
    "Point",
    "Problem",
    "Recall",
    "RecencyError",
    "Remembered",
    "Step",
    "Trained",
    "Unreachable",
    "Weights",
    "Written",
]
