"""S3-compatible storage, for suites whose `conda.txt` has SeaweedFS."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness.processes import free_port, is_listening, running, wait_until

KEY_ID, KEY_SECRET = "reader", "readers-secret"


@contextlib.contextmanager
def seaweed(folder: Path) -> Iterator[tuple[str, str]]:
    """Its S3 endpoint, and an address under which the bucket `lake` can be listed and written without a key."""
    weed = Path(os.environ["CONDA_PROGRAMS"], "weed")
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"]
    options += ["-master.volumeSizeLimitMB=8", "-volume.preStopSeconds=0", f"-dir={folder}"]
    options += [f"-{name}={port}" for name, port in ports.items()]
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": KEY_SECRET}
    with running([weed, "server", *options], folder, keys) as process:
        wait_until("the storage to start", lambda: is_listening(ports["s3.port"]))
        yield f"http://127.0.0.1:{ports['s3.port']}", f"http://127.0.0.1:{ports['filer.port']}/buckets/lake"
        process.kill()
