"""Results as Markdown tables, aligned so that they also read well in a terminal."""

import os
import platform
import re
import statistics
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from .comparison import Result, Settings
from .datasets import format_size
from .engines import ENGINE_BY_NAME, OURS


def format_conditions(settings: Settings) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Inputs of {format_size(settings.size)}, threads: {settings.threads}, "
        f"rounds: {settings.rounds}. {model[1] if model else platform.machine()}, "
        f"{os.cpu_count()} cores. DuckDB {version('duckdb')}, Polars {version('polars')}.\n"
        "Median seconds; in brackets, how many times as fast ours is."
    )


def format_table(suite: str, results: Sequence[Result]) -> str:
    """One row for each workload. Columns with nothing in them are left out."""
    columns = {suite: [result.name for result in results]}
    for name in ENGINE_BY_NAME:
        columns[name] = [_format_time(result, name) for result in results]
    ratios = [result.ratio(result.fastest_peer) for result in results]
    columns["vs fastest peer"] = [f"{ratio:.2f}x" if ratio else "" for ratio in ratios]
    columns["our MiB"] = _format_peaks(results, lambda _: OURS)
    columns["fastest peer's MiB"] = _format_peaks(results, lambda result: result.fastest_peer)

    # A mean that left out a failed workload would be biased.
    if len(ratios) > 1 and all(ratios):
        mean = statistics.geometric_mean(filter(None, ratios))
        footer = {suite: "geometric mean", "vs fastest peer": f"{mean:.2f}x"}
        for title, cells in columns.items():
            cells.append(footer.get(title, ""))
    return _format_markdown([[title, *cells] for title, cells in columns.items() if any(cells)])


def _format_time(result: Result, name: str) -> str:
    if name not in result.samples:
        return "FAILED" if name in result.failed else ""
    seconds = result.samples[name].seconds
    text = f"{seconds:.2f}" if seconds >= 0.1 else f"{seconds:.4f}"
    ratio = result.ratio(name)
    return f"{text} ({ratio:.2f}x)" if ratio and name != OURS else text


def _format_peaks(
    results: Sequence[Result], select_engine: Callable[[Result], str | None]
) -> list[str]:
    samples = (result.samples.get(select_engine(result) or "") for result in results)
    return [f"{sample.peak_mib:.0f}" if sample else "" for sample in samples]


def _format_markdown(columns: Sequence[Sequence[str]]) -> str:
    padded = []
    for index, column in enumerate(columns):
        width = max(map(len, column))
        title, *cells = (cell.rjust(width) if index else cell.ljust(width) for cell in column)
        padded.append([title, "-" * (width - 1) + (":" if index else "-"), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
