"""The peer of `scan`: DuckDB groups JSON lines by their structure. Prints the number of lines."""

import sys

import duckdb

QUERY = "SELECT json_structure(json), count(*) FROM read_ndjson_objects(?) GROUP BY 1"

duckdb.execute("SET enable_progress_bar = false")
# Only the sum is fetched, so that Python's own speed does not count against DuckDB.
print(
    duckdb.execute(
        f"SELECT sum(n) FROM ({QUERY}) AS shapes(shape, n)", [sys.argv[1]]
    ).fetchall()[0][0]
)
