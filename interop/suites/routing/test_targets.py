"""Targets that logs choose, targets that cannot take logs, and circles."""

import dataclasses
import hashlib

from harness.processes import wait_until
from harness.routing import job, routing
from harness.sluis import Sluis
from harness.wire import send

SINK = 'sink.logstore = "shop/out"'
CHOOSE = 'e_output(logstore=v("to"))'


def test_a_copy_leaves_with_its_own_metadata_and_shard(sluis: Sluis) -> None:
    rule = 'e_coutput("copy", topic="t", source="s", tags={"k": "v"}, hash_key_field="user")\ne_set("on", "yes")'
    config = job(rule, f'{SINK}\ntargets.copy.logstore = "shop/copy"', dialect="sls")
    with routing(sluis, config + '[[logstore]]\nname = "shop/copy"\nshards = 2') as hub:
        users = [str(n) for n in range(20)]
        hub.route(*({"user": user} for user in users))
        assert hub.logs("shop/out") == [{"user": user, "on": "yes"} for user in users]
        by_shard = sorted(users, key=lambda user: hashlib.md5(user.encode()).hexdigest() >= "8")
        shared = {"__time__": "1700000000", "__topic__": "t", "__source__": "s", "__tag__:k": "v"}
        assert sluis.logs(hub.hub, "shop/copy") == [shared | {"user": user} for user in by_shard]


def test_a_missing_logstore_holds_back_its_job_alone(sluis: Sluis) -> None:
    config = job(CHOOSE, dialect="sls") + job("*", SINK, name="copy", dialect="spl")
    with routing(sluis, config) as hub:
        hub.put({"to": "later"})
        wait_until("the error", lambda: hub.jobs()["route"]["error"] == "the logstore shop/later does not exist")
        wait_until("the other job", lambda: hub.logs("shop/out"))
        hub.ask("logstore", "create", "shop/later")
        hub.settle()
        assert hub.logs("shop/later") == [{"to": "later"}]


def test_a_fixed_circle_is_refused_through_several_jobs(sluis: Sluis) -> None:
    def copy(source: str, sink: str) -> bytes:
        saved = {"name": f"{source}-{sink}", "configuration": {"logstore": source, "sinks": [{"logstore": sink}]}}
        return send(hub.hub, "POST /etls", saved).body

    with routing(sluis, job("*", SINK, dialect="spl") + '[[logstore]]\nname = "shop/third"') as hub:
        assert b"come back" in copy("third", "third")
        assert [b"come back" in reply for reply in (copy("out", "third"), copy("third", "app"))] == [False, True]


def test_a_log_that_chooses_a_circle_becomes_a_dead_letter(sluis: Sluis) -> None:
    back = job('e_output(logstore=v("back"))', name="back", dialect="sls", source="shop/out")
    with routing(sluis, job(CHOOSE, dialect="sls") + back) as hub:
        hub.route({"to": "app"}, {"to": "out", "back": "app"})
        letters = [(letter["job"], letter["reason"]) for letter in hub.ask("dead-letters", "list")]
        assert letters == [(name, "from shop/app the log would come back to this job") for name in ("route", "back")]
        assert (len(hub.logs("shop/app")), len(hub.logs("shop/out"))) == (2, 1)


def test_a_topic_that_is_later_read_back_is_a_circle_too(sluis: Sluis) -> None:
    with routing(sluis, job('log_auto_output("web", "set")')) as hub:
        hub.route({"n": "1"})
        back = {"logstore": "web", "sinks": [{"project": "shop", "logstore": "app"}]}
        send(hub.hub, "POST /etls", {"name": "back", "configuration": back}, project="set").json()
        wait_until("the dead letter", lambda: hub.ask("dead-letters", "list"))
        hub.ask("job", "delete", "set/back")
        wait_until("the job to go", lambda: len(hub.jobs()) == 1)
        assert hub.ask("dead-letters", "replay", "route")["replayed"] == 1
        assert hub.topics() == {"set/web": ["1", "1"]}


def test_a_saved_job_makes_topics_only_where_its_saver_may(sluis: Sluis) -> None:
    allowed = [f"acs:log:*:*:project/{project}*" for project in ("shop", "ours")]
    policy = {"Statement": [{"Effect": "Allow", "Action": "log:*", "Resource": allowed}]}
    saved = {"logstore": "app", "lang": "CLS", "script": 'log_auto_output("web", v("in"))', "sinks": []}
    with routing(sluis, "") as hub:
        send(hub.hub, "PUT /sluis/v1/policies/own", policy).json()
        key = hub.ask("key", "create", "--policy", "own")
        saver = dataclasses.replace(hub.hub, key_id=key["id"], key_secret=key["secret"])
        send(saver, "POST /etls", {"name": "route", "configuration": saved}).json()
        hub.put({"n": "1", "in": "theirs"}, {"n": "2", "in": "ours"})
        wait_until("the topic", lambda: hub.topics() == {"ours/web": ["2"]})
        hub.ask("job", "stop", "shop/route")
        (letter,) = sluis.ask(saver, "dead-letters", "list", "shop/route")
        assert "may not log:CreateProject on project/theirs" in letter["reason"]
        assert "may not" in sluis.run("logstore", "rename", "ours/web", "x", hub=saver, status=2).stderr

        hub.ask("key", "attach", key["id"], "AliyunLogFullAccess")
        sluis.ask(saver, "dead-letters", "replay", "shop/route")
        assert hub.topics() == {"ours/web": ["2"], "theirs/web": ["1"]}
