"""Runs Recency beside its peers, checks that their answers agree, and prints a Markdown table."""

import argparse
import os
from pathlib import Path

import in_process
import over_http
from harness import CORE, Row
from report import HEADER, line, plot

SECTIONS = {
    section.__name__: section
    for section in [
        in_process.bhm,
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--plot", type=Path, help="also draw the ratios into this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    os.sched_setaffinity(0, [CORE])
    rows: list[Row] = []
    print(HEADER)
    for name in arguments.sections or SECTIONS:
        for row in SECTIONS[name]():
            rows.append(row)
            print(line(row), flush=True)
    if arguments.plot:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
