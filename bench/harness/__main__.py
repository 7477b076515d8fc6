"""Times the examples beside DuckDB, Polars and others, and checks that all write the same."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from . import build, chart, report
from .comparison import Comparison, Result, Settings
from .engines import ENGINE_BY_NAME, OURS
from .suites import SUITES, Workload


def parse_byte_count(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d*)([KMG])B?", text.upper())
    if not match:
        raise argparse.ArgumentTypeError("expected a size such as 1KB, 50MB or 5GB")
    return int(match[1]) * {"K": 10**3, "M": 10**6, "G": 10**9}[match[2]]


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def parse_args() -> argparse.Namespace:
    names = {suite: [w.name for w in workloads] for suite, workloads in SUITES.items()}
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {s}: {' '.join(ws)}" for s, ws in names.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", default=["main"], help="suites, workloads or `all` (default: main)")
    add("--size", type=parse_byte_count, default="500MB", help="of each input (default: 500MB)")
    add("--rounds", type=parse_positive_int, default=3, help="runs of each engine (default: 3)")
    add(
        "--threads",
        type=parse_positive_int,
        default=len(os.sched_getaffinity(0)),
        help="(default: all)",
    )
    add("--data", type=Path, default=build.TARGET / "bench/data", help="where inputs are cached")
    add("--only", action="append", choices=ENGINE_BY_NAME, help="run this engine; repeatable")
    add("--ours-only", dest="only", action="append_const", const=OURS, help="`--only ours`")
    add("--prepare", action="store_true", help="build and generate, but time nothing")
    add("--no-build", action="store_true", help="time the programs as they were last built")
    add("--markdown", type=Path, metavar="FILE", help="also write the tables here")
    add("--svg", type=Path, metavar="FILE", help="draw the first suite here")
    args = parser.parse_args()
    if unknown := set(args.names).difference(["all"], names, *names.values()):
        parser.error(f"unknown suite or workload {', '.join(unknown)}; see --help")
    return args


def main() -> int:
    args = parse_args()
    settings = Settings(args.data.resolve(), args.size, args.rounds, args.threads)

    def select_engines(workload: Workload) -> list[str]:
        return [name for name in (OURS, *workload.baselines) if not args.only or name in args.only]

    selected = {
        suite: [
            w for w in workloads if {"all", suite, w.name} & {*args.names} and select_engines(w)
        ]
        for suite, workloads in SUITES.items()
    }
    workloads = [workload for suite in selected.values() for workload in suite]
    if not workloads:
        sys.exit("error: those engines take part in none of those workloads")
    if not args.no_build:
        build.build_native()
        if ours := [
            w for w in workloads if any(ENGINE_BY_NAME[n].is_ours for n in select_engines(w))
        ]:
            build.build_examples(ours)
    if any(ENGINE_BY_NAME[name].needs_hadoop for w in workloads for name in select_engines(w)):
        build.hadoop_home()
    comparisons = {workload: Comparison(workload, settings) for workload in workloads}
    if args.prepare:
        return 0

    sections = [report.format_conditions(settings)]
    print(sections[0], flush=True)
    results: list[list[Result]] = []
    for suite in filter(selected.get, selected):
        results.append([comparisons[w].run(select_engines(w)) for w in selected[suite]])
        sections.append(report.format_table(suite, results[-1]))
        print(f"\n{sections[-1]}", flush=True)
    if args.markdown:
        args.markdown.write_text("\n\n".join(sections) + "\n")
    if args.svg:
        args.svg.write_text(chart.render_svg(results[0]))
    return int(any(result.failed for suite in results for result in suite))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
