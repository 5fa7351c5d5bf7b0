"""The benchmark's whole pipeline, killed again and again."""

import random
import subprocess
import time
from pathlib import Path

from harness.sluis import Sluis
from sluis_bench import dataset
from sluis_bench.compare import Expected
from sluis_bench.pipeline import WORKLOAD, Pipeline

KILLS = 20


def test_twenty_kills_give_the_same_rows(sluis: Sluis, tmp_path: Path) -> None:
    data = dataset.data_folder(1_000_000)
    expected = Expected(dataset.expected_output(WORKLOAD, data))
    assert len(expected) == 990_098

    def new_pipeline(name: str) -> Pipeline:
        (tmp_path / name).mkdir()
        return Pipeline(sluis.binary, data, tmp_path / name)

    undisturbed, began = new_pipeline("undisturbed"), time.monotonic()
    subprocess.run(undisturbed.command, check=True)
    seconds = time.monotonic() - began
    subprocess.run(undisturbed.command, check=True)
    expected.check(undisturbed.rows(), ordered=False)

    # A run that ends before it is killed does not count, and its pipeline is checked and begun again.
    kills = 0
    while kills < KILLS:
        pipeline = new_pipeline(f"from-{kills}-{random.getrandbits(32)}")
        while True:
            with subprocess.Popen(pipeline.command) as process:
                try:
                    assert process.wait(random.uniform(0, seconds / 2) if kills < KILLS else None) == 0
                    break
                except subprocess.TimeoutExpired:
                    process.kill()
                    kills += 1
        expected.check(pipeline.rows(), ordered=False)
