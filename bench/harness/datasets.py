"""The input files: how each is made, and a cache of them by size."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from . import generate

SEED = 1
SMALL_FILE_COUNT = 100_000


@dataclass(frozen=True)
class Generated:
    """Seeded records, as CSV with a header or as plain lines, by the name's extension."""

    name: str
    chunks: Callable[[np.random.Generator, int], generate.Chunks]

    def write(self, path: Path, _cache: Path, size: int) -> None:
        with path.open("wb") as file:
            for index, chunk in enumerate(self.chunks(np.random.default_rng(SEED), size)):
                header = index == 0 and self.name.endswith(".csv")
                chunk.write_csv(file, include_header=header, quote_style="never")


@dataclass(frozen=True)
class Converted:
    """The records of another dataset in a different form."""

    name: str
    source: Generated
    convert: Callable[[Path, Path], object]

    def write(self, path: Path, cache: Path, size: int) -> None:
        self.convert(fetch(self.source, cache, size), path)


Dataset = Generated | Converted


def fetch(dataset: Dataset, cache: Path, size: int) -> Path:
    """The dataset's path in the cache, where it is first made if need be."""
    path = cache / format_size(size) / dataset.name
    if not path.exists():
        print(f"Generating {path}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}")
        dataset.write(unfinished, cache, size)
        unfinished.rename(path)
    return path


def format_size(size: int) -> str:
    units = [("GB", 10**9), ("MB", 10**6), ("KB", 10**3), ("B", 1)]
    return next(f"{size // scale}{unit}" for unit, scale in units if size % scale == 0)


def _convert_with(*command: str) -> Callable[[Path, Path], None]:
    def convert(source: Path, target: Path) -> None:
        with target.open("wb") as out:
            env = os.environ | {"LC_ALL": "C"}
            subprocess.run([*command, source], stdout=out, env=env, check=True)

    return convert


def _split_into_small_files(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    pieces = f"--number=l/{SMALL_FILE_COUNT}"
    subprocess.run(["split", pieces, "-d", "-a6", source, f"{target}/"], check=True)


WORDS = Generated("words.txt", generate.words)
WEATHER = Generated("weather.txt", generate.weather)
LINES = Generated("lines.txt", generate.lines)
VISITS = Generated("visits.csv", generate.visits)
USERS = Generated("users.csv", generate.users)

JSON_LINES = Converted("visits.jsonl", VISITS, lambda csv, to: pl.scan_csv(csv).sink_ndjson(to))
PARQUET = Converted("visits.parquet", VISITS, lambda csv, to: pl.scan_csv(csv).sink_parquet(to))
GZIP = Converted("visits.csv.gz", VISITS, _convert_with("gzip", "-c"))
ZSTD = Converted("visits.csv.zst", VISITS, _convert_with("zstd", "-cq"))
BZIP2 = Converted("visits.csv.bz2", VISITS, _convert_with("bzip2", "-c"))
XZ = Converted("visits.csv.xz", VISITS, _convert_with("xz", "-c", "-1", "-T1"))

SORTED_LINES = Converted("lines-sorted.txt", LINES, _convert_with("sort"))
REVERSED_LINES = Converted("lines-reversed.txt", LINES, _convert_with("sort", "-r"))
PREFIXED_LINES = Generated("lines-prefixed.txt", partial(generate.lines, prefix="shared/" * 12))
DISTINCT_WORDS = Generated("words-distinct.txt", generate.distinct_words)
RUSSIAN_WORDS = Generated("words-russian.txt", partial(generate.words, alphabet=generate.RUSSIAN))
SMALL_FILES = Converted("words-scattered", WORDS, _split_into_small_files)
HOT_VISITS = Generated("visits-hot.csv", partial(generate.visits, hot_fraction=0.9))
LONG_URLS = Generated("visits-long.csv", partial(generate.visits, url_prefix="shared." * 25))
WIDE_VISITS = Generated("visits-wide.csv", partial(generate.visits, extra_columns=95))
QUOTED_VISITS = Converted(
    "visits-quoted.csv", VISITS, lambda csv, to: pl.scan_csv(csv).sink_csv(to, quote_style="always")
)
