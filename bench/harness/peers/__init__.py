"""The workloads for DuckDB and Polars. Each module runs as a process of its own."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ..task import Task


def command(module: str, task: Task) -> list[str]:
    return [sys.executable, "-m", f"{__name__}.{module}", json.dumps(asdict(task), default=str)]


def parse_task() -> Task:
    fields = json.loads(sys.argv[1])
    paths = {name: Path(fields[name]) for name in ("input", "users", "output") if fields[name]}
    return Task(**fields | paths)


def print_seconds(work: Callable[[], object]) -> None:
    """Reports the time of the work alone, without the interpreter's and the library's start-up."""
    start = time.perf_counter()
    work()
    print(time.perf_counter() - start)
