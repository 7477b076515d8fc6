"""Builds the programs that the selected workloads need."""

import os
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .suites import Workload

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve()
EXAMPLES = TARGET / "release/examples"
INTERFACES = "bench_interfaces"
NATIVE_TARGET = TARGET / "bench/native"
NATIVE = NATIVE_TARGET / "release"


def build_examples(workloads: Sequence[Workload]) -> None:
    names = {w.job for w in workloads} | {INTERFACES for w in workloads if w.interface}
    options = [f"--example={name}" for name in sorted(names)]
    if any("parquet" in (w.input_format, w.output_format) for w in workloads):
        options.append("--features=mapreduce-core/parquet")
    _cargo_build(REPOSITORY, TARGET, *options)


def build_native() -> None:
    _cargo_build(REPOSITORY / "bench/native", NATIVE_TARGET)


@cache
def hadoop_home() -> Path:
    install = REPOSITORY / "tests/hadoop/install"
    return Path(subprocess.check_output([install], text=True).strip())


def _cargo_build(package: Path, target: Path, *options: str) -> None:
    command = ["cargo", "build", "--release", f"--target-dir={target}", *options]
    subprocess.run(command, cwd=package, check=True)
