"""Compares an output with the reference's, every field of every log.

The order of a log's fields and the choice of JSON escapes do not matter. A value's type, a field
that is given twice and the number of times that a log occurs all do.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from sluis_bench import BenchError

Fields = Iterable[tuple[str, object]]


def read_logs(path: Path) -> Iterator[Fields]:
    """The logs in a file of JSON lines."""
    decode = json.JSONDecoder(object_pairs_hook=tuple).decode
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                fields = decode(line.decode())
            except ValueError as error:
                raise BenchError(f"line {number} is not JSON: {error}") from error
            if not isinstance(fields, tuple):
                raise BenchError(f"line {number} is not a JSON object")
            yield fields


def without_nulls(fields: Fields) -> Fields:
    """For SQL's rows, which cannot leave a field out."""
    return [(name, value) for name, value in fields if value is not None]


def fingerprint(fields: Fields) -> bytes:
    canonical = repr(sorted(fields, key=lambda field: field[0]))
    return hashlib.blake2b(canonical.encode(), digest_size=16).digest()


class Expected:
    """The reference's output for one workload."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._in_order = [fingerprint(log) for log in read_logs(path)]
        self._counts = Counter(self._in_order)

    def __len__(self) -> int:
        return len(self._in_order)

    def check(self, logs: Iterable[Fields], *, ordered: bool) -> None:
        """Raise `BenchError` unless `logs` are the reference's, each as many times."""
        actual = [fingerprint(log) for log in logs]
        if actual == self._in_order:
            return
        counts = Counter(actual)
        if counts != self._counts:
            raise BenchError(self._difference(counts))
        if ordered:
            raise BenchError("the logs are the reference's, but in another order")

    def _difference(self, counts: Counter[bytes]) -> str:
        missing, surplus = self._counts - counts, counts - self._counts
        repeated = sum(count for log, count in surplus.items() if log in self._counts)
        message = (
            f"{counts.total():,} logs where the reference has {len(self):,}: "
            f"{missing.total():,} missing, {repeated:,} repeated, "
            f"{surplus.total() - repeated:,} unknown"
        )
        if missing:
            index = self._in_order.index(next(iter(missing)))
            log = dict(next(islice(read_logs(self._path), index, None)))
            message += f". The first that is missing: {log}"
        return message
