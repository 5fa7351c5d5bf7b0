"""Runs a file of SQL in DuckDB on one thread: `python duckdb_peer.py FILE`."""

import sys
from pathlib import Path

import duckdb

if __name__ == "__main__":
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    # The bar would be drawn on standard output, among the results.
    connection.execute("SET enable_progress_bar = false")
    connection.execute(Path(sys.argv[1]).read_text(encoding="utf-8"))
