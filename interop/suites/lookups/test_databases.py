"""`res_rds_mysql` against MariaDB, MySQL and PostgreSQL."""

import contextlib
import json
from collections.abc import Iterator

import pytest

from harness.databases import PRODUCTS, Server, make_certificate, serving
from harness.joining import joining, write_config
from harness.processes import wait_until
from harness.sluis import Sluis

DATABASE, USER, PASSWORD = "client-db", "test", "test1234@@"
VENDORS_ADDRESS = "rm-bp1****l3tp.mysql.rds.aliyuncs.com"
THEN = 1606358931


@pytest.fixture(scope="module", params=PRODUCTS)
def started(request: pytest.FixtureRequest) -> Iterator[Server]:
    with serving(request.param) as server:
        yield server


@pytest.fixture
def server(started: Server) -> Server:
    started.make_anew(DATABASE, USER, PASSWORD)
    started.execute(
        DATABASE,
        "CREATE TABLE client (c_id INT PRIMARY KEY, name VARCHAR(20), telephone TEXT, update_time BIGINT, delete_flag BOOL)",
        f"INSERT INTO client VALUES (1, 'maki', '010-123', {THEN}, false), (2, 'evan', '010-156', {THEN}, false)",
        f"INSERT INTO client VALUES (3, 'vicky', '010-166', {THEN}, false)",
    )
    return started


def incremental(address: str, more: str = "", interval: float = 0.1, password: str = f'"{PASSWORD}"') -> str:
    """The rule of the vendor's tutorial on incremental pulls."""
    return f"""
e_table_map(
    res_rds_mysql(
        "{address}", "test", {password}, "client-db",
        table="client",
        fields=["c_id", "name", "telephone", "update_time"],
        refresh_interval={interval},
        primary_keys="c_id",
        update_time_key="update_time",
        deleted_flag_key="delete_flag",{more}
    ),
    "c_id",
    ["name", "telephone"],
)"""


def connection(server: Server, name: str = "crm", more: str = "") -> str:
    return f'[connections."{name}"]\nkind = "{server.kind}"\naddress = "{server.address}"\n{more}'


def connector(server: Server) -> str:
    return f'connector="{"mysql" if server.kind == "mysql" else "pgsql"}"'


def transform(sluis: Sluis, rule: str, status: int = 0) -> str:
    """Of the log with `c_id` 1: what it becomes, or the error."""
    (sluis.folder / "log").write_text('{"c_id": 1}')
    config = ["--config", "sluis.toml"] if (sluis.folder / "sluis.toml").exists() else []
    done = sluis.run("transform", "--dialect", "sls", "--rule", rule, *config, "log", status=status)
    assert PASSWORD not in done.stderr
    return done.stderr if status else done.stdout


def test_the_tutorial_sees_an_insert_an_update_and_a_flag(sluis: Sluis, server: Server) -> None:
    with joining(sluis, incremental(VENDORS_ADDRESS, interval=1), connection(server, VENDORS_ADDRESS)) as job:
        log = {"c_id": "1", "staff_id": "002", "status": "Ongoing follow-up"}
        assert job.through(**log) == {**log, "name": "maki", "telephone": "010-123"}
        server.execute(
            DATABASE,
            f"INSERT INTO client VALUES (4, 'tom', '010-1', {THEN + 60}, false), (5, 'mia', '010-2', {THEN + 60}, true)",
            f"UPDATE client SET name = 'gold', update_time = {THEN + 60} WHERE c_id = 2",
            f"UPDATE client SET delete_flag = true, update_time = {THEN + 60} WHERE c_id = 3",
        )
        job.await_refreshes()
        assert [job.through(c_id=key).get("name") for key in "12345"] == ["maki", "gold", None, "tom", None]
        assert job.status()["rows"] == 3


def test_a_row_of_the_same_second_and_a_late_commit_are_found(sluis: Sluis, server: Server) -> None:
    with (
        joining(sluis, incremental(server.address, connector(server))) as job,
        contextlib.closing(server.connect(DATABASE)) as slow,
    ):
        slow.cursor().execute("BEGIN")
        slow.cursor().execute("INSERT INTO client VALUES (10, 'late', '', 1899999998, false)")
        server.execute(DATABASE, "INSERT INTO client VALUES (11, 'first', '', 1900000000, false)")
        job.await_refreshes()
        assert job.status()["rows"] == 4
        server.execute(DATABASE, "INSERT INTO client VALUES (12, 'second', '', 1900000000, false)")
        slow.cursor().execute("COMMIT")
        job.await_refreshes()
        assert [job.through(c_id=key)["name"] for key in ("10", "11", "12")] == ["late", "first", "second"]
        assert job.status()["rows"] == 6


def test_a_periodic_full_read_notices_a_delete(sluis: Sluis, server: Server) -> None:
    with joining(sluis, incremental("crm", "full_refresh_interval=0.5"), connection(server)) as job:
        assert job.status()["rows"] == 3
        server.execute(DATABASE, "DELETE FROM client WHERE c_id = 1")
        wait_until("the row to go", lambda: "name" not in job.through(c_id="1"))


def test_a_query_by_alias_is_pulled_by_a_timestamp(sluis: Sluis, server: Server) -> None:
    server.execute(
        DATABASE,
        "CREATE TABLE tiers (id INT, tier TEXT, changed TIMESTAMP(3))",
        "INSERT INTO tiers VALUES (5, 'silver', '2030-01-01 00:00:00.250')",
    )
    table = 'res_rds_mysql("crm", "client-db", "select * from tiers -- all;", 0.1, update_time_key="changed", primary_keys="id")'
    login = f'username = "{USER}"\npassword = "{PASSWORD}"'
    with joining(sluis, f't_table_map({table}, "id", "tier")', connection(server, more=login), "cls") as job:
        assert job.through(id="5")["tier"] == "silver"
        server.execute(DATABASE, "UPDATE tiers SET tier = 'gold', changed = '2030-01-01 00:01:00'")
        job.await_refreshes()
        assert job.through(id="5")["tier"] == "gold"


@pytest.mark.parametrize("home", ["secret", "connection"])
def test_the_last_good_table_serves_until_a_password_is_rotated(sluis: Sluis, server: Server, home: str) -> None:
    def configure(password: str) -> str:
        (sluis.folder / "password").write_text(password + "\n")
        if home == "secret":
            return connection(server) + '[secrets]\npw.file = "password"'
        return connection(server, more=f'password = "{password}"')

    rule = incremental("crm", "base_retry_back_off=0.1, max_retry_back_off=0.2", password='res_local("pw")')
    with joining(sluis, rule, configure(PASSWORD)) as job:
        job.await_refreshes()
        server.change_password(USER, "another")
        wait_until("the error to be shown", lambda: USER in (job.status()["error"] or ""))
        server.execute(DATABASE, f"UPDATE client SET name = 'new', update_time = {THEN + 1}")
        stale = job.status()
        assert job.through(c_id="1")["name"] == "maki"
        assert job.status()["refreshed"] == stale["refreshed"] and PASSWORD not in stale["error"]
        write_config(sluis, rule, configure("another"))
        wait_until("the error to go", lambda: job.status()["error"] is None)
        assert job.through(c_id="1")["name"] == "new"


def test_no_log_passes_before_the_first_load(sluis: Sluis, server: Server) -> None:
    server.execute(DATABASE, "ALTER TABLE client RENAME TO away")
    with joining(sluis, incremental("crm"), connection(server)) as job:
        serial = job.send(c_id="1")
        wait_until("the error to be shown", lambda: job.client.job("join")["error"])
        server.execute(DATABASE, "ALTER TABLE away RENAME TO client")
        assert job.result(serial)["name"] == "maki"


def test_tls_is_used_and_checked(sluis: Sluis, server: Server) -> None:
    if server.kind == "mysql":
        server.execute(None, f"ALTER USER {USER} REQUIRE SSL")
        query = "SELECT 1 AS c_id, 'true' AS is_safe"
    else:
        query = "SELECT 1 AS c_id, ssl AS is_safe FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    rule = f'e_table_map(res_rds_mysql("crm", "{USER}", "{PASSWORD}", "{DATABASE}", sql="{query}", use_ssl=True), "c_id", "is_safe")'
    for settings in ['tls = "off"', f'ca_file = "{server.authority}"']:
        (sluis.folder / "sluis.toml").write_text(connection(server, more=settings))
        assert json.loads(transform(sluis, rule))["is_safe"] == "true"
    (sluis.folder / "sluis.toml").write_text(connection(server, more=f'ca_file = "{make_certificate(sluis.folder)}"'))
    assert "certificate" in transform(sluis, rule, status=2)


def test_values_are_text_and_names_stay_names(sluis: Sluis, server: Server) -> None:
    table, column = 'odd `"; --', 'x`"y 水'
    server.execute(
        DATABASE,
        f"CREATE TABLE {server.quoted(table)} (c_id INT, {server.quoted(column)} DECIMAL(4, 2), day DATE, note TEXT)",
        f"INSERT INTO {server.quoted(table)} VALUES (1, 2.5, '2024-03-09', NULL)",
    )
    source = f"res_rds_mysql({server.address!r}, {USER!r}, {PASSWORD!r}, {DATABASE!r}, {table!r}, {connector(server)})"
    rule = f'e_table_map({source}, "c_id", [{column!r}, "day", "note"], mode="overwrite")'
    assert json.loads(transform(sluis, rule)) == {"c_id": "1", column: "2.50", "day": "2024-03-09", "note": ""}


def test_a_query_cannot_write(sluis: Sluis, server: Server) -> None:
    if server.kind == "mysql":
        body = "DETERMINISTIC BEGIN DELETE FROM client; RETURN 1; END"
    else:
        body = "LANGUAGE SQL AS 'DELETE FROM client; SELECT 1'"
    server.execute(DATABASE, f"CREATE FUNCTION wipe() RETURNS INT {body}")
    for query in ["SELECT wipe() AS c_id", "SELECT 1 AS c_id) a; DELETE FROM client; SELECT * FROM (SELECT 1 AS c_id"]:
        source = f"res_rds_mysql({server.address!r}, {USER!r}, {PASSWORD!r}, {DATABASE!r}, sql={query!r}, {connector(server)})"
        assert "cannot read a query" in transform(sluis, f'e_table_map({source}, "c_id", "c_id")', status=2)
    assert server.execute(DATABASE, "SELECT count(*) FROM client") == [(3,)]
