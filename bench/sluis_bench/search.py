"""How much of ten million logs is decompressed to find a word that ten of them hold.

Ends with status 1 if the target is missed.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.processes import wait_until
from harness.sluis import Hub, Sluis
from harness.wire import send
from sluis_bench.generate import SEED, Dice, access_lines, write_lines

LOGS, HOLDERS = 10_000_000, 10
WORDS = ["otter", "heron", "lapwing", "bittern", "eel"]
MOST_SHARE = 0.05
#: Longer than the hub waits between its rounds of summaries.
QUIET_SECONDS = 5


def lines() -> Iterator[str]:
    """No two of the lines with one word are near each other, which is the hardest case."""
    stride = LOGS // (HOLDERS * len(WORDS))
    for number, line in enumerate(access_lines(Dice(SEED), LOGS)):
        turn, rest = divmod(number, stride)
        yield line if rest else f"{line} {WORDS[turn % len(WORDS)]}"


def search(hub: Hub, query: str) -> Any:
    """The reply's `meta`."""
    meta = send(hub, "POST /logstores/access/logs", {"query": query, "from": 0, "to": int(time.time()) + 1}).json()[
        "meta"
    ]
    assert meta["progress"] == "Complete", meta
    return meta


def is_summarised(hub: Hub) -> bool:
    before = search(hub, "absent")["blocks"]
    time.sleep(QUIET_SECONDS)
    return bool(search(hub, "absent")["blocks"] == before)


def measure(sluis: Sluis) -> tuple[Any, list[Any]]:
    """Of a scan of all logs, and of the search for each word."""
    write_lines(sluis.folder / "access.log", lines())
    (sluis.folder / "sluis.toml").write_text('logstore = [{ name = "shop/access" }]\nlimits.query.max_seconds = 600')
    with sluis.serve("--config", "sluis.toml") as hub:
        sluis.run("logstore", "index", "shop/access", hub=hub)
        assert sluis.ask(hub, "put", "shop/access", "--input-format", "text", "access.log")["stored"] == LOGS
        wait_until("the summaries", lambda: is_summarised(hub), seconds=600)
        return search(hub, f"* | where strpos(content, ' {WORDS[0]}') > 0"), [search(hub, word) for word in WORDS]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scan, searches = measure(Sluis(Path(sys.argv[1]), Path(folder)))
    assert scan["processedRows"] == LOGS and all(meta["count"] == HOLDERS for meta in [scan, *searches])
    print("| Query | Blocks read | Share of blocks | Share of bytes | Milliseconds |\n| --- |" + " ---: |" * 4)
    is_missed = False
    for name, meta in zip(["a scan", *WORDS], [scan, *searches], strict=True):
        shares = meta["blocksRead"] / meta["blocks"], meta["processedBytes"] / scan["processedBytes"]
        is_missed |= meta is not scan and max(shares) >= MOST_SHARE
        read = f"{meta['blocksRead']:,} of {meta['blocks']:,}"
        print(f"| {name} | {read} | {shares[0]:.1%} | {shares[1]:.1%} | {meta['elapsedMillisecond']:,} |")
    if is_missed:
        sys.exit("bench/search: the target is missed")


if __name__ == "__main__":
    main()
