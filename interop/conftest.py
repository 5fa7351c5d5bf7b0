"""The fixtures that every suite has, and the rule that nothing is skipped."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TypeVar

import pytest

from harness.processes import stop
from harness.sluis import Hub, Sluis

Report = TypeVar("Report", pytest.TestReport, pytest.CollectReport)


@pytest.fixture
def sluis(tmp_path: Path) -> Sluis:
    """The binary, working in the test's own `tmp_path`."""
    return Sluis(Path(os.environ["SLUIS_BIN"]), tmp_path)


@pytest.fixture
def hub(sluis: Sluis) -> Iterator[Hub]:
    """An empty hub, which must outlive the test and then stop cleanly."""
    with sluis.serve() as served:
        yield served
        assert stop(served.process) == 0


def fail_if_skipped(report: Report) -> Report:
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a test that cannot run is a failure: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    return fail_if_skipped((yield))


@pytest.fixture
def shop(sluis: Sluis, hub: Hub) -> Hub:
    """A hub with the logstore `shop/app`, which has one shard."""
    sluis.run("logstore", "create", "shop/app", "--shards", "1", hub=hub)
    return hub
