"""What is timed: the workloads, in suites."""

from dataclasses import dataclass, replace

from . import datasets as data

QUERY_ENGINES = ("DuckDB", "Polars")
SORTERS = (*QUERY_ENGINES, "GNU sort")
PEERS = frozenset(SORTERS)
"""The headline ratio is against the fastest of these. Other baselines are shown beside them."""


@dataclass(frozen=True)
class Workload:
    name: str
    job: str
    input: data.Dataset
    baselines: tuple[str, ...] = QUERY_ENGINES
    input_format: str = "text"
    interface: str | None = None
    users: data.Dataset | None = None
    stdin: bool = False
    output_format: str = "tsv"
    compress: str | None = None
    memory_mib: int | None = None
    size: int | None = None
    """Overrides the size that was asked for."""


def _create_visits_workload(job: str) -> Workload:
    return Workload(job, job, data.VISITS, input_format="csv")


WORD_COUNT = Workload("word_count", "word_count", data.WORDS)
BIGRAMS = Workload("bigram_count", "bigram_count", data.WORDS)
TEMPERATURE = Workload("max_temperature", "max_temperature", data.WEATHER)
REVENUE = _create_visits_workload("revenue_by_url")
MEDIAN = _create_visits_workload("median_by_user")
SESSIONS = _create_visits_workload("sessions")
JOIN = replace(_create_visits_workload("join"), users=data.USERS)
SORT = Workload("sort", "sort", data.LINES, SORTERS)

MAIN = [
    replace(WORD_COUNT, baselines=(*QUERY_ENGINES, "rayon")),
    BIGRAMS,
    TEMPERATURE,
    REVENUE,
    MEDIAN,
    SESSIONS,
    JOIN,
    SORT,
    replace(SORT, name="sort_128mib", memory_mib=128, baselines=("DuckDB", "GNU sort")),
]

SUITES = {
    "main": MAIN,
    "latency": [replace(WORD_COUNT, name="word_count_1kb", size=1000)],
    "scaling": [replace(w, name=f"{w.name}_scaling", baselines=("one thread",)) for w in MAIN],
    "hadoop": [
        replace(w, name=f"{w.name}_hadoop", baselines=("Java", "Streaming"))
        for w in (WORD_COUNT, TEMPERATURE)
    ],
    "interfaces": [
        replace(WORD_COUNT, name=name, interface=name, baselines=("hand-written",))
        for name in (
            "function",
            "impl_block",
            "closure",
            "named_functions",
            "named_types",
            "module",
            "named_iterator",
            "derived_combiner",
            "by_value_combiner",
            "flow",
            "collect",
            "run_on",
        )
    ],
    "types": [
        replace(BIGRAMS, name="struct_keys", interface="struct_keys"),
        replace(MEDIAN, name="vec_values", interface="vec_values"),
        replace(JOIN, name="shuffled_join", interface="shuffled_join"),
    ],
    "inputs": [
        replace(REVENUE, name="read_csv"),
        replace(REVENUE, name="read_jsonl", input=data.JSON_LINES, input_format="jsonl"),
        replace(REVENUE, name="read_parquet", input=data.PARQUET, input_format="parquet"),
        replace(REVENUE, name="read_gzip", input=data.GZIP),
        replace(REVENUE, name="read_zstd", input=data.ZSTD),
        replace(REVENUE, name="read_bzip2", input=data.BZIP2),
        replace(REVENUE, name="read_xz", input=data.XZ),
        replace(REVENUE, name="read_stdin", stdin=True),
    ],
    # Bigrams, because their output is about as large as their input.
    "outputs": [
        replace(BIGRAMS, name="write_tsv"),
        replace(BIGRAMS, name="write_csv", output_format="csv"),
        replace(BIGRAMS, name="write_jsonl", output_format="jsonl"),
        replace(BIGRAMS, name="write_parquet", output_format="parquet"),
        replace(BIGRAMS, name="write_gzip", compress="gzip"),
        replace(BIGRAMS, name="write_zstd", compress="zstd"),
    ],
    "shapes": [
        replace(SORT, name="sorted_input", input=data.SORTED_LINES),
        replace(SORT, name="reversed_input", input=data.REVERSED_LINES),
        replace(SORT, name="shared_prefix_sort", input=data.PREFIXED_LINES),
        replace(REVENUE, name="shared_prefix_sum", input=data.LONG_URLS),
        replace(REVENUE, name="hot_key_sum", input=data.HOT_VISITS),
        replace(MEDIAN, name="hot_key_median", input=data.HOT_VISITS),
        replace(SESSIONS, name="hot_key_sessions", input=data.HOT_VISITS),
        replace(WORD_COUNT, name="distinct_keys", input=data.DISTINCT_WORDS),
        replace(WORD_COUNT, name="non_ascii", input=data.RUSSIAN_WORDS),
        replace(REVENUE, name="quoted_csv", input=data.QUOTED_VISITS),
        replace(REVENUE, name="100_columns", input=data.WIDE_VISITS),
        replace(WORD_COUNT, name="small_files", input=data.SMALL_FILES),
    ],
}
