"""Runs a workload's engines in turn, round after round, and checks that they agree."""

import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import datasets, measure
from .engines import ENGINE_BY_NAME, OURS
from .measure import RunError, Sample
from .suites import PEERS, Workload
from .task import STDIN, Task

DECOMPRESSORS = {".bz2": "bzip2", ".xz": "xz"}
"""Codecs that the peers cannot read. They get a pipe from the usual tool."""

PREFAULT_INPUT_MULTIPLE, MAX_PREFAULT_BYTES = 7, 4 << 30
"""Covers the peak memory and the output of the engine that uses the most."""


@dataclass(frozen=True)
class Settings:
    cache: Path
    size: int
    rounds: int
    threads: int


@dataclass(frozen=True)
class Result:
    name: str
    samples: dict[str, Sample]
    """By engine: the median time and the highest peak."""
    failed: list[str]

    def ratio(self, baseline: str | None) -> float | None:
        """How many times as fast as the baseline we are."""
        if baseline not in self.samples or OURS not in self.samples:
            return None
        return self.samples[baseline].seconds / self.samples[OURS].seconds

    @property
    def fastest_peer(self) -> str | None:
        peers = PEERS & self.samples.keys()
        return min(peers, key=lambda peer: self.samples[peer].seconds, default=None)


class Comparison:
    def __init__(self, workload: Workload, settings: Settings) -> None:
        """Generates the inputs that are not cached."""
        self.workload = workload
        self.settings = settings
        cache_key = (settings.cache, workload.size or settings.size)
        self.input = datasets.fetch(workload.input, *cache_key)
        self.users = datasets.fetch(workload.users, *cache_key) if workload.users else None
        # Kept, so that a later run without the peers is still checked against them.
        self.expected_digest_path = (
            self.input.parent / "digests" / f"{workload.job}-{self.input.name}"
        )

    def run(self, names: Sequence[str]) -> Result:
        self._warm_page_cache()
        # The peers run first, since they supply the expected digest.
        order = sorted(names, key=lambda name: ENGINE_BY_NAME[name].is_ours)
        samples: dict[str, list[Sample]] = {name: [] for name in names}
        for _ in range(self.settings.rounds):
            for name in filter(samples.__contains__, order):
                try:
                    samples[name].append(self._run_once(name))
                except RunError as error:
                    print(f"{self.workload.name}: {name} failed: {error}", file=sys.stderr)
                    del samples[name]
            order.reverse()
        if samples and not self.expected_digest_path.exists():
            print(f"{self.workload.name}: unchecked until a peer has run it", file=sys.stderr)
        summary = {
            name: Sample(statistics.median(s.seconds for s in runs), max(s.peak_mib for s in runs))
            for name, runs in samples.items()
        }
        return Result(self.workload.name, summary, [name for name in names if name not in samples])

    def _run_once(self, name: str) -> Sample:
        engine, workload = ENGINE_BY_NAME[name], self.workload
        stdin_command: list[str | Path] | None = None
        if workload.stdin:
            stdin_command = ["cat", self.input]
        elif self.input.suffix in DECOMPRESSORS and not engine.is_ours:
            stdin_command = [DECOMPRESSORS[self.input.suffix], "-dc", self.input]
        with tempfile.TemporaryDirectory(prefix="run-", dir=self.settings.cache) as scratch:
            task = Task(
                job=workload.job,
                interface=workload.interface,
                input=STDIN if stdin_command else self.input,
                input_format=workload.input_format,
                users=self.users,
                output=Path(scratch, "output"),
                output_format=workload.output_format,
                compress=workload.compress,
                threads=self.settings.threads,
                memory_mib=workload.memory_mib,
            )
            if not (engine.is_ours or engine.needs_hadoop):
                task.output.mkdir()
            measure.prefault_memory(
                min(PREFAULT_INPUT_MULTIPLE * self.settings.size, MAX_PREFAULT_BYTES)
            )
            sample = measure.run(engine.command(task), task.output, stdin_command)
            self._check(name, measure.digest(task))
        return sample

    def _check(self, name: str, digest: str) -> None:
        if self.expected_digest_path.exists():
            expected, reference_engine = self.expected_digest_path.read_text().split(maxsplit=1)
            if digest != expected:
                raise RunError(
                    f"its output differs from that of {reference_engine} ({self.expected_digest_path})"
                )
        elif not ENGINE_BY_NAME[name].is_ours:
            self.expected_digest_path.parent.mkdir(exist_ok=True)
            self.expected_digest_path.write_text(f"{digest} {name}")

    def _warm_page_cache(self) -> None:
        files = list(self.input.iterdir()) if self.input.is_dir() else [self.input]
        for path in filter(None, [*files, self.users]):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
