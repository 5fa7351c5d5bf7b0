"""Dead letters, their replay, and rewinds."""

import json
import time

from harness.processes import wait_until
from harness.routing import job, routing
from harness.sluis import Sluis
from harness.wire import framed, send

SINK = 'sink.logstore = "shop/out"'
BROKEN, MENDED = 'fields_set("twice", op_mul(v("ms"), 2))', 'fields_set("twice", "unknown")'


def test_a_mended_rule_gets_every_log_to_its_target_once(sluis: Sluis) -> None:
    count = 20_000
    with routing(sluis, job(BROKEN, SINK)) as hub:
        for start in range(0, count, 1000):
            hub.put(*({"n": str(n), "ms": "7" if n % 100 else f"slow {n}"} for n in range(start, start + 1000)))
        hub.settle()
        (cause,) = hub.ask("dead-letters", "reasons")
        assert (cause["count"], cause["job"], cause["stage"]) == (count // 100, "route", "rule")
        first, second = hub.ask("dead-letters", "list", "route", "--limit", "2")
        assert json.loads(second["log"])["n"] == "100" and "slow 100" in second["reason"] and second["time"]

        again = sluis.run("dead-letters", "replay", "route", "--id", first["id"], hub=hub.hub, status=1)
        assert "1 failed again" in again.stderr
    with routing(sluis, job(MENDED, SINK)) as hub:
        assert hub.ask("dead-letters", "replay", "route", "--reason", 'slow 100"')["replayed"] == 1
    with routing(sluis, job(MENDED, SINK)) as hub:
        for replayed in (count // 100 - 1, 0):
            done = hub.ask("dead-letters", "replay", "route", "--reason", cause["cause"])
            assert done == {"replayed": replayed, "failed": 0, "left": 0}
        hub.route({"n": str(count)})
        assert sorted(int(log["n"]) for log in hub.logs("shop/out")) == list(range(count + 1))
        assert hub.ask("dead-letters", "list") == []
        assert hub.ask("logstore", "show", "sluis/dead-letters")["ttl"] == 90


def test_a_log_comes_back_whole_however_large_or_odd(sluis: Sluis) -> None:
    fields = [(b"ms", b"slow"), (b"same", b"\xff\x00"), (b"same", b"x" * 1_000_000), (b"more", b"y" * 1_000_000)]
    log = framed(1, b"\x08\x01" + b"".join(framed(2, framed(1, key) + framed(2, value)) for key, value in fields))
    with routing(sluis, job(BROKEN, SINK)) as hub:
        send(hub.hub, "POST /logstores/app/shards/lb", log).json()
        hub.settle()
        assert len(hub.logs("sluis/dead-letters")) > 1 and len(hub.ask("dead-letters", "list")) == 1
    with routing(sluis, f'[[job]]\nname = "route"\nsource.logstore = "shop/app"\n{SINK}') as hub:
        hub.ask("dead-letters", "replay", "route")
        assert log in send(hub.hub, "GET /logstores/out/shards/0?type=log&cursor=MA==&count=9").body


def test_a_letter_enters_at_the_stage_where_it_stopped(sluis: Sluis) -> None:
    (sluis.folder / "in.log").write_bytes('{"to": "later", "n": "1"}\n{"to": "out", "n": "船"}\n'.encode("gbk"))

    def config(encoding: str) -> str:
        return f"""[[job]]
            name = "read"
            source = {{ files = ["in.log"], format = "jsonl", encoding = "{encoding}" }}
            rule = {{ dialect = "sls", text = 'e_set("n", op_add(v("n"), "!")); e_output(project="shop", logstore=v("to"))' }}
            parameters."config.sls_output.failure_strategy" = '{{"drop_when_not_exists": "true"}}'
        """

    with routing(sluis, config("utf-8")) as hub:
        wait_until("the letters", lambda: len(hub.ask("dead-letters", "list")) == 2)
        assert "can be rewound" in sluis.run("job", "rewind", "read", "--to", "0", hub=hub.hub, status=2).stderr
    with routing(sluis, config("gbk")) as hub:
        hub.ask("logstore", "create", "shop/later")
        for stage, logstore, n in [("source", "out", "船!"), ("sink", "later", "1!")]:
            assert hub.ask("dead-letters", "replay", "read", "--stage", stage)["replayed"] == 1
            assert hub.logs(f"shop/{logstore}") == [{"to": logstore, "n": n}]


def test_a_job_may_wait_at_its_first_failure_or_at_a_limit(sluis: Sluis) -> None:
    for limit in (0, 1):
        with routing(sluis, job(BROKEN, f"{SINK}\nmax_dead_letters = {limit}")) as hub:
            wait_until("what it may take", lambda: hub.jobs()["route"]["lag"]["logs"] == 0)
            hub.put({"ms": f"slow {limit}"})
            wait_until("the error", lambda: hub.jobs()["route"]["error"])
            assert f"slow {limit}" in sluis.run("status", hub=hub.hub, status=1).stderr
            assert len(hub.ask("dead-letters", "list")) == limit
    with routing(sluis, job(MENDED, f"{SINK}\nmax_dead_letters = 0")) as hub:
        hub.settle()
        hub.ask("dead-letters", "replay", "route")
        assert [log["ms"] for log in hub.logs("shop/out")] == ["slow 1", "slow 0"]


def test_a_failed_log_may_be_kept_as_it_came(sluis: Sluis) -> None:
    rule = f'fields_set("half", "done")\n{BROKEN}'
    saved = {"logstore": "app", "lang": "CLS", "script": rule, "sinks": [{"logstore": "out"}], "KeepFailureLog": 2}
    with routing(sluis, job(rule, f'{SINK}\nkeep_failed_as = "why"')) as hub:
        hub.route({"ms": "slow"})
        send(hub.hub, "POST /etls", {"name": "saved", "configuration": saved}).json()
        wait_until("the saved job", lambda: len(hub.logs("shop/out")) == 2)
        declared, other = hub.logs("shop/out")
        assert "slow" in declared["why"] and declared.keys() == {"ms", "why"}
        assert other == {"ms": "slow", "ETLParseFailure": declared["why"]} and hub.ask("dead-letters", "list") == []


def test_a_rewind_says_first_what_will_be_written_twice(sluis: Sluis) -> None:
    with routing(sluis, job("*", SINK, dialect="spl")) as hub:
        hub.route({"n": "1"})
        middle = int(time.time()) + 1
        wait_until("the next second", lambda: time.time() >= middle)
        hub.route({"n": "2"}, {"n": "3"})
        asked = sluis.run("job", "rewind", "route", "--to", str(middle), hub=hub.hub, status=2).stderr
        assert "read 2 logs again" in asked and "twice, to: shop/out" in asked and len(hub.logs("shop/out")) == 3
        assert hub.ask("job", "rewind", "route", "--to", str(middle), "--yes")["logs"] == 2
    with routing(sluis, job("*", SINK, dialect="spl")) as hub:
        hub.settle()
        assert [log["n"] for log in hub.logs("shop/out")] == list("12323")


def test_a_saved_job_that_has_ended_runs_again_after_a_rewind(sluis: Sluis) -> None:
    with routing(sluis, "") as hub:
        hub.put({"n": "1"})
        saved = {"logstore": "app", "sinks": [{"logstore": "out"}], "toTime": int(time.time()) + 1}
        send(hub.hub, "POST /etls", {"name": "once", "configuration": saved}).json()
        wait_until("it to end", lambda: hub.ask("job", "show", "shop/once")["status"] == "SUCCEEDED")
        hub.ask("job", "rewind", "shop/once", "--to", "0", "--yes")
        wait_until("the log again", lambda: len(hub.logs("shop/out")) == 2)


def test_more_letters_than_one_call_takes_are_each_replayed_once_even_if_they_fail_again(sluis: Sluis) -> None:
    with routing(sluis, job(BROKEN, SINK)) as hub:
        for n in range(80):
            hub.put({"n": str(n), "ms": "slow", "padding": "x" * 600_000})
        hub.settle()
        assert send(hub.hub, "POST /sluis/v1/dead-letters/reasons", {"job": "route"}).json()["resume"]
        done = sluis.run("dead-letters", "replay", "route", "--json", hub=hub.hub, status=1).stdout
        assert json.loads(done) == {"replayed": 80, "failed": 80, "left": 0}
        assert [cause["count"] for cause in hub.ask("dead-letters", "reasons")] == [80]
