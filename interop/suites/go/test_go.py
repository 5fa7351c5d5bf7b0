"""The Go SDK, with its producer and its consumer."""

import subprocess
from pathlib import Path

from harness import go
from harness.sluis import Hub


def test_the_sdk_its_producer_and_its_consumer(hub: Hub, tmp_path: Path) -> None:
    command = [str(go.build(Path(__file__).parent, tmp_path / "check")), hub.endpoint, hub.key_id, hub.key_secret]
    printed = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", timeout=120, check=True).stdout
    assert printed.splitlines() == ["sum 499500", "counted 10", "shards 3", "consumed 100 and 0 more"]
