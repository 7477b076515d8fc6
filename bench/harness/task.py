"""One run's instructions, the same for every engine."""

from dataclasses import dataclass
from pathlib import Path

STDIN = Path("-")


@dataclass(frozen=True)
class Task:
    job: str
    """The name of our example, and of the peers' query."""
    interface: str | None
    """Our job as `interfaces.rs` has it, instead of the example."""
    input: Path
    """A file, a directory of files, or STDIN."""
    input_format: str
    """`text`, `csv`, `jsonl` or `parquet`."""
    users: Path | None
    """The other side of the join."""
    output: Path
    """The directory for the part file."""
    output_format: str
    compress: str | None
    threads: int
    memory_mib: int | None

    @property
    def part(self) -> Path:
        """The file for a peer to write."""
        return self.output / "part-r-00000"
