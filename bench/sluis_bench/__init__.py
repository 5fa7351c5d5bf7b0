"""The benchmark's driver. `bench/run` starts it; the crash suite shares its data and checks."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
REPOSITORY = BENCH.parent
CACHE = REPOSITORY / "target" / "bench"


class BenchError(Exception):
    """A program failed, or wrote something other than the reference's output."""
