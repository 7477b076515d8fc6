"""Synthetic records. Each generator yields about `size` bytes of them, a chunk at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

Chunks = Iterator[pl.DataFrame]

ENGLISH = "etaoinshrdlcumwfgypbvkjxqz"
RUSSIAN = "оеаинтсрвлкмдпуяыьгзбчйхжш"
VOCABULARY = 670_000
WORDS_PER_LINE = 12
VISIT_BYTES = 69
VISITS_PER_USER = 3.6
VISITS_PER_URL = 36
COUNTRIES = pl.Series(["US", "IN", "BR", "DE", "JP", "GB", "FR", "NG", "MX", "ID"])


def words(rng: Generator, size: int, alphabet: str = ENGLISH) -> Chunks:
    """Text with English statistics: Zipf frequencies, and the common words short."""
    vocabulary = _vocabulary(rng).str.replace_many(list(ENGLISH), list(alphabet))
    tokens = pl.concat([vocabulary + " ", vocabulary + "\n"])
    word_bytes = 1 + 5.4 * len(alphabet[0].encode())
    for count in _chunk_lengths(size / word_bytes):
        ends_line = rng.random(count) < 1 / WORDS_PER_LINE
        ends_line[-1] = True
        text = tokens.gather(_zipf(rng, count) + VOCABULARY * ends_line).str.join("")
        yield pl.DataFrame({"line": text.item().splitlines()})


def distinct_words(rng: Generator, size: int) -> Chunks:
    """Text in which a word all but never repeats."""
    for count in _chunk_lengths(size / (13 * WORDS_PER_LINE)):
        columns = [_letters(rng, count, 12) for _ in range(WORDS_PER_LINE)]
        yield pl.select(line=pl.concat_str(columns, separator=" "))


def lines(rng: Generator, size: int, prefix: str = "") -> Chunks:
    """Lines of 100 bytes, random after the prefix."""
    for count in _chunk_lengths(size / 100):
        yield pl.DataFrame({"line": prefix + _letters(rng, count, 99 - len(prefix))})


def weather(rng: Generator, size: int) -> Chunks:
    """NCDC records of 100 years, some with a missing or suspect temperature."""
    for count in _chunk_lengths(size / 135):
        tenths = rng.normal(100, 90, count).astype(np.int64)
        tenths[rng.random(count) < 0.02] = 9999
        fields = pl.DataFrame(
            {
                "station": rng.integers(100_000, 999_999, count),
                "year": rng.integers(1901, 2001, count),
                "tenths": tenths,
                "quality": rng.choice([1, 1, 1, 1, 1, 0, 4, 5, 9, 2, 3], count),
            }
        )
        yield fields.select(
            line=pl.format(
                "0029{}99999{}010106004+64333+023450FM-12+000599999V0202701N015919999999N0000001N9"
                "{}{}{}+99999102001ADDGF108991999999999999999999",
                "station",
                "year",
                pl.when(pl.col("tenths") < 0).then(pl.lit("-")).otherwise(pl.lit("+")),
                pl.col("tenths").abs().cast(pl.String).str.zfill(4),
                "quality",
            )
        )


def visits(
    rng: Generator, size: int, hot_fraction: float = 0, url_prefix: str = "", extra_columns: int = 0
) -> Chunks:
    """Half a day of page views, in no order. One user and one URL take `hot_fraction` of them."""
    total = size / (VISIT_BYTES + len(url_prefix) + 4 * extra_columns)
    url_count = max(1, int(total / VISITS_PER_URL))
    paths = _letters(rng, url_count, 40).str.head(pl.Series(rng.integers(1, 41, url_count)))
    urls = pl.select(
        pl.format("https://{}{}.example/{}", pl.lit(url_prefix), _letters(rng, url_count, 3), paths)
    ).to_series()
    for count in _chunk_lengths(total):
        cold = rng.random(count) >= hot_fraction
        yield pl.DataFrame(
            {
                "user_id": rng.integers(0, _user_count(total), count) * cold,
                "timestamp": 1_700_000_000 + rng.integers(0, 12 * 3600, count),
                "url": urls.gather(rng.integers(0, url_count, count) * cold),
                "revenue_cents": rng.integers(0, 100_000, count),
                "country": COUNTRIES.gather(rng.integers(0, len(COUNTRIES), count)),
            }
            | {f"extra_{n}": rng.integers(100, 1000, count) for n in range(extra_columns)}
        )


def users(rng: Generator, size: int) -> Chunks:
    """The users of `size` bytes of visits. A hundredth of either side has no match."""
    count = _user_count(size / VISIT_BYTES)
    segments = pl.Series([f"segment-{n:02}" for n in range(20)])
    yield pl.DataFrame(
        {
            "user_id": rng.permutation(count) + count // 100,
            "segment": segments.gather(rng.integers(0, len(segments), count)),
        }
    )


def _user_count(visit_count: float) -> int:
    return max(1, int(visit_count / VISITS_PER_USER))


def _chunk_lengths(total: float, max_length: int = 500_000) -> Iterator[int]:
    count = max(1, int(total))
    return (min(max_length, count - start) for start in range(0, count, max_length))


def _letters(rng: Generator, count: int, width: int) -> pl.Series:
    return _strings(rng.integers(ord("a"), ord("z") + 1, (count, width), dtype=np.uint8))


def _strings(rows: NDArray[np.uint8]) -> pl.Series:
    return pl.Series(rows.view(f"S{rows.shape[1]}").ravel()).cast(pl.String)


def _zipf(rng: Generator, count: int) -> NDArray[np.int64]:
    """Ranks from 0, with frequency proportional to 1 / rank. The first takes 7%, like "the"."""
    offset = 0.56
    ranks = offset * np.expm1(rng.random(count) * np.log1p(VOCABULARY / offset))
    return np.asarray(ranks, np.int64)


def _vocabulary(rng: Generator) -> pl.Series:
    """Distinct words, most frequent first."""
    count, longest = VOCABULARY * 5 // 4, 24  # Oversampled, as short words collide.
    weights = 0.88 ** np.arange(len(ENGLISH))
    alphabet = np.frombuffer(ENGLISH.encode(), np.uint8)
    letters = _strings(rng.choice(alphabet, (count, longest), p=weights / weights.sum()))
    typical = 2 + 0.52 * np.log1p(np.arange(count))
    lengths = np.rint(typical * rng.lognormal(0, 0.25, count)).clip(1, longest).astype(np.int64)
    return letters.str.head(pl.Series(lengths)).unique(maintain_order=True).head(VOCABULARY)
