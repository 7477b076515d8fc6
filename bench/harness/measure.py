"""Runs one engine once: its time, its peak memory and a digest of what it wrote."""

import hashlib
import mmap
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from . import build
from .engines import Command
from .task import Task


class RunError(Exception):
    """An engine failed, or wrote the wrong result."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mib: float


def prefault_memory(size: int) -> None:
    """Touches and frees `size` bytes. A hypervisor may reclaim pages that are free for a few
    seconds, and the engine that runs after a slow one would pay for the page faults."""
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, size, mmap.PAGESIZE):
            memory[offset] = 1


def run(command: Command, output: Path, stdin_command: Sequence[str | Path] | None) -> Sample:
    """Runs the command, with the output of `stdin_command` as its stdin."""
    report = output.with_name("stopwatch")
    with ExitStack() as stack:
        pipe = stdin_command and stack.enter_context(
            subprocess.Popen(stdin_command, stdout=subprocess.PIPE)
        )
        done = subprocess.run(
            [build.NATIVE / "stopwatch", report, *command.args],
            env={**os.environ, **command.env},
            stdin=pipe.stdout if pipe else subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if done.returncode:
        raise RunError("\n".join(done.stderr.splitlines()[-10:]))
    seconds, peak_kib = map(float, report.read_text().split())
    if command.times_itself:
        seconds = float(done.stdout)
    if not command.syncs:
        seconds += _sync(output)
    return Sample(seconds, peak_kib / 1024)


def digest(task: Task) -> str:
    """Hashes the output as uncompressed TSV, since other formats differ by writer."""
    parts = list(task.output.glob("part-*"))
    if len(parts) != 1:
        raise RunError(f"wrote {len(parts)} part files instead of one")
    plain = task.output.with_name("plain")
    if task.compress:
        with plain.open("wb") as out:
            subprocess.run([task.compress, "-dc", parts[0]], stdout=out, check=True)
    elif task.output_format != "tsv":
        _scan(parts[0], task.output_format).sink_csv(plain, separator="\t", include_header=False)
    else:
        plain = parts[0]
    with plain.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _scan(path: Path, output_format: str) -> pl.LazyFrame:
    match output_format:
        case "csv":
            return pl.scan_csv(path, infer_schema=False)
        case "jsonl":
            return pl.scan_ndjson(path)
        case _:
            return pl.scan_parquet(path)


def _sync(directory: Path) -> float:
    start = time.perf_counter()
    for path in [*directory.glob("part-*"), directory, directory.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    return time.perf_counter() - start
