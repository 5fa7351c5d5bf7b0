"""What a table of a million rows costs: its first load, a refresh that finds ten changes, and memory.

Ends with status 1 if a target is missed.
"""

import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.databases import Server, serving
from harness.joining import Joining, write_config
from harness.sls import Client
from harness.sluis import Hub, Sluis

ROWS, CHANGES, REFRESHES = 1_000_000, 10, 7
#: All rows are from one second, which is the hardest case for an overlap.
LOADED_AT = 1_900_000_000
MOST_REFRESH_SHARE, MOST_MEMORY_RATIO = 0.01, 3
RULE = """e_table_map(
    res_rds_mysql("crm", "reader", "pw", "shop", "customers", refresh_interval=1, primary_keys="id", update_time_key="at"),
    "id", ["name", "tier"],
)"""


@dataclass(frozen=True)
class Cost:
    first_load: float
    refresh: float
    memory: int
    csv: int


def fill(server: Server) -> int:
    """Gives the size of the table as CSV."""
    numbers = f"seq_1_to_{ROWS}" if server.kind == "mysql" else f"generate_series(1, {ROWS}) AS seq"
    server.make_anew("shop", "reader", "pw")
    ((size,),) = server.execute(
        "shop",
        "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), tier VARCHAR(10), at BIGINT)",
        f"INSERT INTO customers SELECT seq, concat('Customer ', seq), 'silver', {LOADED_AT} FROM {numbers}",
        "CREATE INDEX by_time ON customers (at)",
        "ANALYZE TABLE customers" if server.kind == "mysql" else "ANALYZE customers",
        "SELECT sum(length(concat_ws(',', id, name, tier, at)) + 1) FROM customers",
    )
    return int(size)


def resident_bytes(hub: Hub) -> int:
    (kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{hub.process.pid}/status").read_text())
    return int(kilobytes) * 1024


def refresh_with_changes(job: Joining, server: Server, number: int) -> float:
    """The slower of the two refreshes that follow the changes, one of which finds them."""
    keys = range(number * CHANGES + 1, (number + 1) * CHANGES + 1)
    job.await_refreshes(1)
    change = f"tier = 'gold', at = {LOADED_AT + 60 * (number + 1)}"
    server.execute("shop", f"UPDATE customers SET {change} WHERE id BETWEEN {keys[0]} AND {keys[-1]}")
    times = []
    for _ in range(2):
        job.await_refreshes(1)
        times.append(float(job.status()["refresh_seconds"]))
    assert job.through(id=str(keys[-1]))["tier"] == "gold"
    return max(times)


def measure(sluis: Sluis, server: Server) -> Cost:
    csv, connection = (
        fill(server),
        f'[connections.crm]\nkind = "{server.kind}"\naddress = "{server.address}"\ntls = "off"',
    )
    write_config(sluis, "e_keep()")
    with sluis.serve("--config", "sluis.toml", "--data-dir", "empty") as hub:
        Joining(Client(hub)).through(id="1")
        without_table = resident_bytes(hub)
    write_config(sluis, RULE, connection)
    with sluis.serve("--config", "sluis.toml") as hub:
        job = Joining(Client(hub))
        first_load = float(job.status()["refresh_seconds"])
        assert job.status()["rows"] == ROWS
        refreshes = [refresh_with_changes(job, server, number) for number in range(REFRESHES)]
        return Cost(first_load, statistics.median(refreshes), resident_bytes(hub) - without_table, csv)


def main() -> None:
    print("| Database | First load | Refresh | Share | Memory | As CSV | Ratio |\n| --- |" + " ---: |" * 6)
    is_missed = False
    for product in ("mariadb", "postgres"):
        with serving(product) as server, tempfile.TemporaryDirectory() as folder:
            cost = measure(Sluis(Path(sys.argv[1]), Path(folder)), server)
        share, ratio = cost.refresh / cost.first_load, cost.memory / cost.csv
        is_missed |= share >= MOST_REFRESH_SHARE or ratio >= MOST_MEMORY_RATIO
        times = f"{cost.first_load:.2f} s | {cost.refresh * 1000:.1f} ms | {share:.2%}"
        print(f"| {product} | {times} | {cost.memory / 1e6:.0f} MB | {cost.csv / 1e6:.0f} MB | {ratio:.2f} |")
    if is_missed:
        sys.exit("bench/lookup: a target is missed")


if __name__ == "__main__":
    main()
