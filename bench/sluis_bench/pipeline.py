"""The job of pipeline.toml in a folder of its own, and its table as pyiceberg reads it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from sluis_bench import BENCH
from sluis_bench.compare import Fields
from sluis_bench.measure import Command
from sluis_bench.reference import WORKLOADS

WORKLOAD = WORKLOADS["regex"]
MEMORY_LIMIT_MEGABYTES = 256
TABLE = "bench.access"


class Pipeline:
    """A new hub in the empty `folder`, with all of the access log in `data` still to read."""

    def __init__(self, sluis: Path, data: Path, folder: Path) -> None:
        config = Path(shutil.copy(BENCH / "pipeline.toml", folder))
        shutil.copy(BENCH / "rules" / "regex.spl", folder)
        (folder / WORKLOAD.input).symlink_to(data / WORKLOAD.input)
        self.data_dir = folder / "sluis-data"
        self.command: Command = [sluis, "run", config, "--data-dir", self.data_dir]

    def rows(self) -> Iterator[Fields]:
        """Every row of the table, with each value as the text that it was made from."""
        table = self._table()
        if table is None:
            return
        for batch in table.scan().to_arrow_batch_reader():
            names = batch.column_names
            columns = [column.cast("string").to_pylist() for column in batch.columns]
            for values in zip(*columns, strict=True):
                yield zip(names, values, strict=True)

    def _table(self) -> Table | None:
        database = self.data_dir / "warehouse" / "catalog.db"
        if not database.exists():
            return None
        with SqlCatalog("sluis", uri=f"sqlite:///{database}") as catalog:
            return catalog.load_table(TABLE) if catalog.table_exists(TABLE) else None
