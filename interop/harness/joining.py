"""A hub with one job that runs a rule from logstore to logstore."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from harness.processes import wait_until
from harness.sls import Client, Log
from harness.sluis import Sluis

SOURCE, SINK = "client-project/client-log", "client-project/client-information"


class Joining:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._serials = map(str, itertools.count())

    def status(self) -> Any:
        """Of the rule's first table."""
        wait_until("the first load", lambda: self.client.job("join")["lookups"])
        return self.client.job("join")["lookups"][0]

    def await_refreshes(self, count: int = 2) -> None:
        """Two are the fewest of which one began after now."""
        seen = {self.status()["refreshed"]}

        def are_done() -> bool:
            seen.add(self.status()["refreshed"])
            return len(seen) > count

        wait_until(f"{count} refreshes", are_done)

    def send(self, **log: str) -> str:
        serial = next(self._serials)
        self.client.put(SOURCE, {**log, "serial": serial})
        return serial

    def result(self, serial: str) -> Log:
        def found() -> list[Log]:
            return [log for log in self.client.read(SINK) if log.pop("serial") == serial]

        wait_until("the log to come out", found)
        (log,) = found()
        return log

    def through(self, **log: str) -> Log:
        """What the rule makes of a log now."""
        return self.result(self.send(**log))


def write_config(sluis: Sluis, rule: str, more: str = "", dialect: str = "sls") -> None:
    (sluis.folder / "rule").write_text(rule)
    (sluis.folder / "sluis.toml").write_text(f"""
        logstore = [{{ name = "{SOURCE}" }}, {{ name = "{SINK}" }}, {{ name = "client-project/facts" }}]
        [[job]]
        name = "join"
        source.logstore = "{SOURCE}"
        rule = {{ dialect = "{dialect}", file = "rule" }}
        sink.logstore = "{SINK}"
        {more}
    """)


@contextlib.contextmanager
def joining(sluis: Sluis, rule: str, more: str = "", dialect: str = "sls") -> Iterator[Joining]:
    write_config(sluis, rule, more, dialect)
    with sluis.serve("--config", "sluis.toml") as hub:
        yield Joining(Client(hub))
