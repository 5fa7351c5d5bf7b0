"""Jobs that are saved over the API, and jobs between two hubs."""

import contextlib
import json
import time
from typing import Any

from harness.processes import wait_until
from harness.sls import Client
from harness.sluis import Hub, Sluis
from harness.wire import contents, send

LOGSTORES = (
    'logstore = [{ name = "shop/app", shards = 1 }, { name = "shop/out", shards = 1 }, { name = "shop/errors" }]\n'
)
JOIN = 'e_table_map(res_rds_mysql("crm", "me", "hunter2", "shop", "people"), "n", "name")'


def serve(sluis: Sluis, more: str = "") -> contextlib.AbstractContextManager[Hub]:
    (sluis.folder / "sluis.toml").write_text(LOGSTORES + more)
    return sluis.serve("--config", "sluis.toml")


def job(script: str, **more: Any) -> dict[str, Any]:
    sinks = [{"name": name, "logstore": name} for name in ("out", "errors")]
    return {"name": "copy", "configuration": {"logstore": "app", "script": script, "sinks": sinks, **more}}


def await_logs(sluis: Sluis, hub: Hub, logstore: str, count: int) -> list[dict[str, str]]:
    wait_until(f"{count} logs in {logstore}", lambda: len(sluis.logs(hub, logstore)) >= count)
    return contents(sluis.logs(hub, logstore))


def test_a_job_goes_on_after_a_restart_and_an_update(sluis: Sluis) -> None:
    script = (
        'e_if(e_has("bad"), e_output("errors"))\ne_set("by", res_local("who"), "secret", res_local("token", "none"))'
    )
    with serve(sluis, 'secrets.token = "the operator\'s"') as hub:
        send(hub, "POST /etls", job(script, parameters={"who": "first"})).json()
        Client(hub).put("shop/app", {"n": "1"}, {"bad": "yes"})
        assert await_logs(sluis, hub, "shop/errors", 1) == [{"bad": "yes"}]
        hub.process.kill()
    with serve(sluis) as hub:
        send(hub, "PUT /jobs/copy?action=RESTART", job(script, parameters={"who": "second"})).json()
        wait_until("it to run", lambda: send(hub, "GET /jobs/copy").json()["status"] == "RUNNING")
        Client(hub).put("shop/app", {"n": "2"})
        made = [{"n": "1", "by": "first", "secret": "none"}, {"n": "2", "by": "second", "secret": "none"}]
        assert await_logs(sluis, hub, "shop/out", 2) == made
        (listed,) = sluis.ask(hub, "job", "list")
        assert (listed["name"], listed["counts"]["read"], listed["lag"]["logs"]) == ("shop/copy", 3, 0)


def test_a_job_with_a_time_range_takes_just_that_and_ends(sluis: Sluis) -> None:
    with serve(sluis) as hub:
        bounds = []
        for n in "123":
            bounds.append(int(time.time()) + 1)
            wait_until("the next second", lambda: time.time() >= bounds[-1])
            Client(hub).put("shop/app", {"n": n})
        send(hub, "POST /jobs", job("*", lang="SPL", fromTime=bounds[1], toTime=bounds[2])).json()
        wait_until("it to end", lambda: send(hub, "GET /etls/copy").json()["status"] == "SUCCEEDED")
        assert contents(sluis.logs(hub, "shop/out")) == [{"n": "2"}]
        preview = sluis.ask(
            hub, "preview", "--rule", "*", "--logstore", "shop/app", "--from", "0", "--to", str(bounds[2])
        )
        assert [made["log"]["n"] for made in preview["logs"]] == ["1", "2"]


def test_a_job_connects_only_where_it_is_allowed_and_shows_no_secret(sluis: Sluis) -> None:
    (sluis.folder / "people.csv").write_text("n,name\n1,Ada\n")
    with serve(sluis, 'api.allow = ["crm"]\nconnections.crm = { kind = "file", path = "people.csv" }') as hub:
        remote = {"endpoint": "127.0.0.1:9", "logstore": "out", "accessKeyId": "theirs", "accessKeySecret": "s"}
        for refused in [job(JOIN.replace("crm", "127.0.0.1:9")), job("", sinks=[remote])]:
            assert b"may not connect" in send(hub, "POST /etls", refused).body
        assert b"come back" in send(hub, "POST /etls", job("", sinks=[{"logstore": "app"}])).body

        key = {"accessKeyId": hub.key_id, "accessKeySecret": hub.key_secret}
        script = JOIN + '\ne_set("length", op_len(res_local("db_password")))'
        send(hub, "POST /etls", job(script, parameters={"db_password": "hunter3"}, **key)).json()
        shown = send(hub, "GET /etls/copy").json()
        assert not any(secret in json.dumps(shown) for secret in ("hunter", hub.key_secret))
        send(hub, "PUT /etls/copy", {**shown, "description": "kept"}).json()
        wait_until("it to run", lambda: send(hub, "GET /jobs/copy").json()["status"] == "RUNNING")
        Client(hub).put("shop/app", {"n": "1"})
        assert await_logs(sluis, hub, "shop/out", 1) == [{"n": "1", "name": "Ada", "length": "7"}]


def test_logs_move_between_hubs_and_a_remote_logstore_is_a_table(sluis: Sluis, shop: Hub) -> None:
    for name in ("people", "back"):
        sluis.run("logstore", "create", f"shop/{name}", hub=shop)
    Client(shop).put("shop/people", {"n": "1", "name": "Ada"})
    (sluis.folder / "near.toml").write_text(f"""
        [connections.far]
        kind = "sls"
        endpoint = "{shop.endpoint}"
        region = "anywhere"
        key_id = "{shop.key_id}"
        key_secret = "{shop.key_secret}"
        token = "a temporary key has one"
        [[job]]
        name = "round-trip"
        source.sls = {{ connection = "far", logstore = "shop/app" }}
        rule.dialect = "sls"
        rule.text = '''
            e_table_map(res_log_logstore_pull("far", "", "", "shop", "people", ["n", "name"]), "n", "name")
            e_if(v("n") == "2", e_set(op_mul("k", 200), 1))'''
        sink.sls = {{ connection = "far", logstore = "shop/back" }}
    """)
    for n in "123":
        Client(shop).put("shop/app", {"n": n})
        summary = sluis.run("run", "near.toml", "--data-dir", "near").stderr
        assert ("1 read, 0 delivered, 1 rejected" if n == "2" else "1 read, 1 delivered") in summary
        sluis.run("logstore", "split", "shop/app", str(2 * int(n) - 2), hub=shop)
    assert sorted(contents(sluis.logs(shop, "shop/back")), key=len) == [{"n": "3"}, {"n": "1", "name": "Ada"}]
