"""Measures Sluis beside VRL and DuckDB, and prints the results as a Markdown table.

Ends with status 1 if a program fails, an output is wrong or a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from sluis_bench import CACHE, BenchError, binaries, dataset
from sluis_bench.compare import Expected
from sluis_bench.contenders import Contender, line_up, rule_files
from sluis_bench.measure import Usage
from sluis_bench.reference import WORKLOADS
from sluis_bench.report import Report, Result

WHOLE_PIPELINE = "pipeline"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    known = [name for name, workload in WORKLOADS.items() if rule_files(workload)]
    known.append(WHOLE_PIPELINE)
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="SLUIS_BIN and VRL_HARNESS_BIN name programs to use in place of release builds.",
    )
    parser.add_argument("--events", type=positive, default=1_000_000, help="lines of input (default %(default)s)")
    parser.add_argument("--runs", type=positive, default=7, help="runs of each program (default %(default)s)")
    parser.add_argument("--workloads", nargs="+", choices=known, default=known, help="what to run (default all)")
    return parser.parse_args()


def race(contenders: list[Contender], data: Path, rounds: int) -> list[Result]:
    """Run every contender once in each round, so that a slow spell of the machine hits all."""
    workloads = {contender.workload for contender in contenders}
    expected = {each: Expected(dataset.expected_output(each, data)) for each in workloads}
    for workload in workloads:
        (data / workload.input).read_bytes()  # Into the page cache, for whoever runs first.

    runs: dict[Contender, list[Usage]] = {contender: [] for contender in contenders}
    for index in range(rounds):
        first = index % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            usage = run_once(contender, data, expected[contender.workload])
            runs[contender].append(usage)
            print(
                f"[{index + 1}/{rounds}] {contender.workload.name}, {contender.name}: "
                f"{usage.cpu_seconds:.2f} s, {usage.peak_megabytes:.0f} MB",
                file=sys.stderr,
            )
    return [Result(each.workload.name, each.name, usages) for each, usages in runs.items()]


def run_once(contender: Contender, data: Path, expected: Expected) -> Usage:
    # Not the system's temporary folder, which is often in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as scratch:
        try:
            return contender.run(data, expected, Path(scratch))
        except BenchError as error:
            raise BenchError(f"{contender.workload.name}, {contender.name}: {error}") from error


def main() -> None:
    arguments = parse_arguments()
    contenders = line_up(
        [workload for name, workload in WORKLOADS.items() if name in arguments.workloads],
        binaries.find_or_build(),
        whole_pipeline=WHOLE_PIPELINE in arguments.workloads,
    )
    data = dataset.data_folder(arguments.events)
    report = Report(race(contenders, data, arguments.runs), arguments.events)
    print(report.markdown())
    if missed := report.missed_targets():
        raise BenchError("targets missed: " + "; ".join(missed))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench/run: {error}")
