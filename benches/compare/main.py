"""Runs Recency beside its peers, checks that their answers agree, and prints a Markdown table."""

import argparse
import os
from pathlib import Path

import in_process
import over_http
import wide
from harness import CORE, Row
from report import HEADER, line, plot

SECTIONS = {
    section.__name__: section
    for section in [
        in_process.bhm,
        in_process.features,
        in_process.classical,
        in_process.modern,
        in_process.cores,
        over_http.training,
        over_http.recall,
        over_http.writes,
        over_http.agent,
        over_http.footprint,
    ]
}
# These have no peer, and print tables of their own.
SURVEYS = {survey.__name__: survey for survey in [wide.models, wide.interfaces, wide.endurance]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    known = [*SECTIONS, *SURVEYS]
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(known)}; default all")
    parser.add_argument("--plot", type=Path, help="also draw the ratios into this SVG file")
    arguments = parser.parse_args()
    chosen = arguments.sections or known
    if unknown := set(chosen) - set(known):
        parser.error(f"no such section: {', '.join(unknown)}")
    os.sched_setaffinity(0, [CORE])
    rows: list[Row] = []
    for name in filter(SECTIONS.__contains__, chosen):
        for row in SECTIONS[name]():
            print(line(row) if rows else f"{HEADER}\n{line(row)}", flush=True)
            rows.append(row)
    if arguments.plot:
        plot(rows, arguments.plot)
    for name in filter(SURVEYS.__contains__, chosen):
        for text in SURVEYS[name]():
            print(text, flush=True)


if __name__ == "__main__":
    main()
