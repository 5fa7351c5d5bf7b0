"""A hub whose jobs read `shop/app`, and what they make of the logs that a test sends."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from harness.processes import wait_until
from harness.sluis import Hub, Sluis
from harness.wire import contents, log_group, send

Log = dict[str, str]


def job(rule: str, more: str = "", name: str = "route", dialect: str = "cls", source: str = "shop/app") -> str:
    """An entry of the config."""
    head = f'[[job]]\nname = "{name}"\nsource.logstore = "{source}"\n'
    return f'{head}rule = {{ dialect = "{dialect}", text = {json.dumps(rule, ensure_ascii=False)} }}\n{more}\n'


@dataclasses.dataclass(frozen=True)
class Routing:
    sluis: Sluis
    hub: Hub

    def ask(self, *arguments: str) -> Any:
        return self.sluis.ask(self.hub, *arguments)

    def jobs(self) -> dict[str, Any]:
        return {job["name"]: job for job in send(self.hub, "GET /sluis/v1/jobs").json()["jobs"]}

    def put(self, *logs: Log, logstore: str = "app") -> None:
        send(self.hub, f"POST /logstores/{logstore}/shards/lb", log_group(*logs)).json()

    def settle(self) -> None:
        """Waits until no job is behind. Twice, since one may have fed another that was looked at before it."""
        for _ in range(2):
            wait_until("the jobs to catch up", lambda: not any(job["lag"]["logs"] for job in self.jobs().values()))

    def route(self, *logs: Log) -> None:
        self.put(*logs)
        self.settle()

    def logs(self, logstore: str) -> list[Log]:
        return contents(self.sluis.logs(self.hub, logstore))

    def names(self) -> dict[str, str]:
        """Of the logstores outside `shop` and `sluis`, by what people call them."""
        listed = [own for own in self.ask("logstore", "list") if not own["name"].startswith(("shop/", "sluis/"))]
        return {own["display_name"] or own["name"]: own["name"] for own in listed}

    def topics(self) -> dict[str, list[str]]:
        """The field `n` of their logs."""
        return {shown: [log["n"] for log in self.logs(name)] for shown, name in self.names().items()}


@contextlib.contextmanager
def routing(sluis: Sluis, config: str) -> Iterator[Routing]:
    """With `shop/app` and `shop/out`. The hub is killed at the end, so the next one starts as after a crash."""
    declared = "".join(f'[[logstore]]\nname = "shop/{name}"\nshards = 1\n' for name in ("app", "out"))
    (sluis.folder / "sluis.toml").write_text(f"{config}\n{declared}", encoding="utf-8")
    with sluis.serve("--config", "sluis.toml") as hub:
        yield Routing(sluis, hub)
        hub.process.kill()
