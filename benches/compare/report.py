"""The table and the plot."""

from pathlib import Path

import matplotlib
from harness import Row
from matplotlib.figure import Figure

HEADER = "| Work | Size | Recency | Peer | Ratio | Target |\n| --- | --- | --- | --- | --- | --- |"
SCALES = {"s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")], "B": [(1e6, "MB"), (1e3, "KB")]}


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def amount(value: float, unit: str) -> str:
    scale, name = next((entry for entry in SCALES[unit] if value >= entry[0]), SCALES[unit][-1])
    return f"{figure(value / scale)} {name}"


def is_met(row: Row) -> bool:
    return row.target is None or row.ratio >= row.target


def line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:g}×" + ("" if is_met(row) else ", **missed**")
    peer = f"{row.peer_name} {amount(row.peer, row.unit)}"
    return f"| {row.work} | {row.size} | {amount(row.ours, row.unit)} | {peer} | {figure(row.ratio)}× | {target} |"


def plot(rows: list[Row], path: Path) -> None:
    """One line for each kind of work and peer, with a dot for each size."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.unit == "s" and row.target is not None:
            groups.setdefault(f"{row.work} · {row.peer_name}", []).append(row)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "recency", "font.size": 9})
    drawing = Figure(figsize=(9, 1.2 + 0.24 * len(groups)), layout="constrained")
    axes = drawing.subplots()
    for met, colour, marker, label in [(True, "#0072b2", "o", "target met"), (False, "#d55e00", "X", "target missed")]:
        dots = [(row.ratio, at) for at, group in enumerate(groups.values()) for row in group if is_met(row) == met]
        axes.scatter([x for x, _ in dots], [y for _, y in dots], color=colour, marker=marker, label=label, zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Times as fast as the peer (one dot for each size)", ylim=(len(groups) - 0.5, -0.5))
    axes.set_yticks(range(len(groups)), list(groups))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(color="#e4e4e4")
    drawing.legend(loc="outside upper right", ncols=2, frameon=False)
    drawing.savefig(path, metadata={"Date": None})
