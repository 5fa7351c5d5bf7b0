"""The Java SDK and its consumer library."""

import subprocess
from pathlib import Path

from harness.processes import wait_until
from harness.sluis import Hub, Sluis
from harness.wire import contents

HERE = Path(__file__).parent


def test_the_sdk_and_its_consumer(sluis: Sluis, hub: Hub) -> None:
    libraries = sluis.folder / "classpath"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    subprocess.run(["mvn", "--batch-mode", "--quiet", goal, f"-Dmdep.outputFile={libraries}"], cwd=HERE, check=True)
    command = ["java", "-cp", libraries.read_text(), "Check.java", str(hub.port), hub.key_id, hub.key_secret]
    printed = subprocess.run(
        command, cwd=HERE, stdout=subprocess.PIPE, encoding="utf-8", timeout=300, check=True
    ).stdout
    found = ["index [n]", "found 3", "counted 4", "job e_keep(e_search('n > 4'))", "consumed [1, 2, 3, 4]", "then [5]"]
    assert printed.splitlines() == found
    wait_until("the job's output", lambda: contents(sluis.logs(hub, "shop/out")) == [{"n": "5"}])
