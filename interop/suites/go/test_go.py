"""The Go SDK, with its producer and its consumer."""

import os
import subprocess
from pathlib import Path

from harness.sluis import Hub


def test_the_sdk_its_producer_and_its_consumer(hub: Hub, tmp_path: Path) -> None:
    # The SDK's zstd is written in Go, so no C compiler is needed, and the toolchain knows its own folder.
    environment = {name: value for name, value in os.environ.items() if name != "GOROOT"} | {"CGO_ENABLED": "0"}
    go, program = Path(os.environ["CONDA_PROGRAMS"], "go"), tmp_path / "check"
    subprocess.run([go, "vet", "."], cwd=Path(__file__).parent, env=environment, check=True)
    subprocess.run([go, "build", "-o", program, "."], cwd=Path(__file__).parent, env=environment, check=True)
    command = [str(program), hub.endpoint, hub.key_id, hub.key_secret]
    printed = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", timeout=120, check=True).stdout
    assert printed.splitlines() == ["sum 499500", "counted 10", "shards 3", "consumed 100 and 0 more"]
