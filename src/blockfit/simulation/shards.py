"""Writing a network that no one machine could hold, as a folder of Parquet files."""

import shutil
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from blockfit.errors import InputError
from blockfit.files import replacing
from blockfit.parallel import run_tasks
from blockfit.simulation.ties import Sampler, Task, draw_task

NODES_AT_ONCE = 2**22


def write_shards(
    sampler: Sampler,
    node_rows: Callable[[int, int], pd.DataFrame],
    ids: pd.Index | None,
    folder: Path,
    key: int,
    ties_per_shard: int,
    executor: Executor | None,
) -> int:
    """Write part-*.parquet and nodes.parquet, and return the number of ties. The folder appears only when complete."""
    if not ties_per_shard >= 1:
        raise InputError(f"ties_per_shard is {ties_per_shard}. It must be 1 or more.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Shards go into a new or empty folder.")
    with replacing(folder) as scratch:
        scratch.mkdir()
        needed, free = sampler.expected_ties * sampler.bytes_per_tie, shutil.disk_usage(scratch).free
        if needed > free:
            raise InputError(
                f"About {sampler.expected_ties:,.0f} ties are expected. They need up to {needed / 1e9:,.1f} GB, and "
                f"the disk of {folder} has {free / 1e9:,.1f} GB free. Lower the sizes or the matrix."
            )
        tasks = sampler.tasks(key, ties_per_shard)
        digits = max(5, len(str(len(tasks))))
        jobs = [(task, scratch / f"part-{number:0{digits}}.parquet") for number, task in enumerate(tasks)]
        counts = run_tasks(partial(_write_part, ids), jobs, executor)
        _write_nodes(node_rows, int(sampler.sizes.sum()), scratch / "nodes.parquet")
        for unfinished in scratch.glob(".*"):  # Left by workers that died; their shards were drawn again.
            unfinished.unlink()
    return sum(counts)


def _write_part(ids: pd.Index | None, job: tuple[Task, Path]) -> int:
    task, path = job
    if not path.parent.is_dir():
        raise InputError(f"A worker cannot see {path.parent.parent}. Write shards to a disk that all workers share.")
    senders, receivers, values = draw_task(task)
    columns = {"sender": senders, "receiver": receivers}
    if ids is not None:
        columns = {name: ids[positions] for name, positions in columns.items()}
    # Neighbouring ids differ little, so their differences pack tighter and faster than a dictionary.
    packed = {name: "DELTA_BINARY_PACKED" for name, column in columns.items() if column.dtype.kind == "i"}
    table = pa.table(columns if values is None else columns | {"weight": values})
    table = table.replace_schema_metadata({"directed": str(task.pairs.directed).lower()})
    with replacing(path) as unfinished:
        pq.write_table(table, unfinished, use_dictionary=False, column_encoding=packed)
    return len(senders)


def _write_nodes(node_rows: Callable[[int, int], pd.DataFrame], n_nodes: int, path: Path) -> None:
    def rows(start: int) -> pa.Table:
        table = node_rows(start, min(start + NODES_AT_ONCE, n_nodes))
        return pa.Table.from_pandas(table.reset_index(), preserve_index=False)

    first = rows(0)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for start in range(NODES_AT_ONCE, n_nodes, NODES_AT_ONCE):
            writer.write_table(rows(start))
