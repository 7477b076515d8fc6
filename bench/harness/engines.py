"""The command line with which each engine does a task."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import build, peers
from .task import STDIN, Task

OURS = "ours"


@dataclass(frozen=True)
class Command:
    args: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    syncs: bool = False
    """It flushes its output to disk. For the others, the harness does so and adds the time."""
    times_itself: bool = False
    """It prints its seconds, which leave out its start-up."""


@dataclass(frozen=True)
class Engine:
    command: Callable[[Task], Command]
    is_ours: bool = False
    needs_hadoop: bool = False


def ours(task: Task) -> Command:
    return _run_job(task, "--threads", str(task.threads))


def _run_job(task: Task, *runner_options: str) -> Command:
    args: list[str | Path] = [build.EXAMPLES / (build.INTERFACES if task.interface else task.job)]
    if task.users:
        args += ["--input", f"visits={task.input}", "--input", f"users={task.users}"]
    else:
        args.append(task.input)
    args += ["-o", task.output, *runner_options, "--quiet"]
    if task.input == STDIN:
        args += ["--input-format", task.input_format]
    if task.memory_mib:
        args += ["--memory", f"{task.memory_mib}MiB"]
    if task.output_format != "tsv":
        args += ["--output-format", task.output_format]
    if task.compress:
        args += ["--compress", task.compress]
    return Command(args, {"INTERFACE": task.interface or ""}, syncs=True)


def streaming(task: Task) -> Command:
    args = _run_job(task, "--runner", "hadoop", "--parts", "1", *_hadoop_options(task)).args
    return Command(args, _hadoop_env())


def java(task: Task) -> Command:
    home = build.hadoop_home()
    job: list[str | Path] = [home / "share/hadoop/test/jobs.jar", task.job.title().replace("_", "")]
    paths = [task.input, task.output]
    return Command(
        [home / "bin/hadoop", "jar", *job, *_hadoop_options(task), *paths], _hadoop_env()
    )


def duckdb(task: Task) -> Command:
    return Command(peers.command("with_duckdb", task), times_itself=True)


def polars(task: Task) -> Command:
    env = {"POLARS_MAX_THREADS": str(task.threads)}
    return Command(peers.command("with_polars", task), env, times_itself=True)


def gnu_sort(task: Task) -> Command:
    memory = f"{task.memory_mib}M" if task.memory_mib else "50%"
    args = ["sort", "-S", memory, f"--parallel={task.threads}"]
    return Command([*args, "-o", task.part, task.input], {"LC_ALL": "C"})


def rayon(task: Task) -> Command:
    args = [build.NATIVE / "rayon_word_count", task.input, task.part]
    return Command(args, {"RAYON_NUM_THREADS": str(task.threads)})


def _hadoop_options(task: Task) -> list[str]:
    return ["-D", f"mapreduce.local.map.tasks.maximum={task.threads}"]


def _hadoop_env() -> dict[str, str]:
    home = build.hadoop_home()
    return {
        "HADOOP_HOME": str(home),
        "HADOOP_CONF_DIR": str(home / "etc/local"),
        # The installation is tuned for tiny jobs; long ones want the optimising compiler back.
        "HADOOP_CLIENT_OPTS": "-XX:TieredStopAtLevel=4 -XX:-UseSerialGC -XX:+UseParallelGC -Xms1g",
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }


ENGINE_BY_NAME = {
    OURS: Engine(ours, is_ours=True),
    "one thread": Engine(lambda task: ours(replace(task, threads=1)), is_ours=True),
    "hand-written": Engine(
        lambda task: ours(replace(task, interface="hand_written")), is_ours=True
    ),
    "Streaming": Engine(streaming, is_ours=True, needs_hadoop=True),
    "DuckDB": Engine(duckdb),
    "Polars": Engine(polars),
    "GNU sort": Engine(gnu_sort),
    "rayon": Engine(rayon),
    "Java": Engine(java, needs_hadoop=True),
}
