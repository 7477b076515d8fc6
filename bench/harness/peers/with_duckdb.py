"""The workloads in SQL. Of the formulations that were tried, each is the fastest."""

from pathlib import Path

import duckdb

from ..task import STDIN, Task
from . import parse_task, print_seconds

QUERIES = {
    "word_count": """
        SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {input})
        GROUP BY word ORDER BY word""",
    "bigram_count": """
        SELECT a, b, count(*) FROM (
            SELECT unnest(words[:-2]) AS a, unnest(words[2:]) AS b
            FROM (SELECT string_split(line, ' ') AS words FROM {input}))
        GROUP BY a, b ORDER BY a, b""",
    "max_temperature": """
        SELECT year, max(tenths) FROM (
            SELECT substr(line, 16, 4) AS year, substr(line, 88, 5)::INTEGER AS tenths,
                substr(line, 93, 1) AS quality
            FROM {input})
        WHERE tenths != 9999 AND contains('01459', quality) GROUP BY year ORDER BY year""",
    "revenue_by_url": "SELECT url, sum(revenue_cents) FROM {input} GROUP BY url ORDER BY url",
    "median_by_user": """
        SELECT user_id, quantile_disc(revenue_cents, 0.5) FROM {input}
        GROUP BY user_id ORDER BY user_id""",
    "sessions": """
        SELECT user_id, 1 + count(*) FILTER (gap > 1800) FROM (
            SELECT user_id,
                timestamp - lag(timestamp) OVER (PARTITION BY user_id ORDER BY timestamp) AS gap
            FROM {input})
        GROUP BY user_id ORDER BY user_id""",
    "join": """
        SELECT segment, sum(revenue_cents) FROM {input} JOIN {users} USING (user_id)
        GROUP BY segment ORDER BY segment""",
    "sort": "SELECT line FROM {input} ORDER BY line",
}

WRITE_OPTIONS = {
    "tsv": "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE ''",
    "csv": "FORMAT csv",
    "jsonl": "FORMAT json",
    "parquet": "FORMAT parquet",
}

TEXT_COLUMNS = {"url", "country", "segment"}


def quote_path(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def table(path: Path, input_format: str) -> str:
    source = quote_path(
        Path("/dev/stdin") if path == STDIN else path / "*" if path.is_dir() else path
    )
    match input_format:
        case "text":
            return f"""read_csv({source}, columns = {{line: 'VARCHAR'}}, header = false,
                delim = '\t', quote = '', escape = '', auto_detect = false)"""
        case "csv" if path.suffix == ".csv":
            # Declaring the columns spares DuckDB its sniffing.
            with path.open() as file:
                names = file.readline().strip().replace('"', "").split(",")
            columns = {name: "VARCHAR" if name in TEXT_COLUMNS else "BIGINT" for name in names}
            return f"read_csv({source}, columns = {columns}, header = true, auto_detect = false)"
        case "csv":
            return f"read_csv({source}, header = true, delim = ',')"
        case "jsonl":
            return f"read_ndjson({source})"
        case _:
            return f"read_parquet({source})"


def main(task: Task) -> None:
    database = duckdb.connect(
        config={"threads": task.threads, "temp_directory": str(task.output.with_name("spill"))}
    )
    database.execute("SET enable_progress_bar = false")
    if task.memory_mib:
        database.execute(f"SET memory_limit = '{task.memory_mib}MiB'")
    query = QUERIES[task.job].format(
        input=table(task.input, task.input_format), users=task.users and table(task.users, "csv")
    )
    options = WRITE_OPTIONS[task.output_format]
    if task.compress:
        options += f", COMPRESSION {task.compress}"
    print_seconds(
        lambda: database.execute(f"COPY ({query}) TO {quote_path(task.part)} ({options})")
    )


if __name__ == "__main__":
    main(parse_task())
