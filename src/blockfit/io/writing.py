"""`Network.write`: each format gets two plain tables and a description of what they cannot say."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from blockfit.errors import InputError
from blockfit.files import flush_to_disk, replacing
from blockfit.io.sidecars import sidecar_paths, write_table
from blockfit.io.sources import suffix_of
from blockfit.io.stored import description_of, stored_listing, tables_of
from blockfit.io.text_files import delimiter_for
from blockfit.network import Network


def write(network: Network, path: str | os.PathLike[str]) -> None:
    target = Path(path).expanduser()
    writer_for(target)(network, target)


def writer_for(target: Path) -> Callable[[Network, Path], None]:
    suffix = suffix_of(target)
    compression = target.suffix if target.suffix.lower() != suffix else None
    if suffix not in WRITERS or compression not in (None, ".gz") or (compression and suffix == ".parquet"):
        raise InputError(
            f"Cannot write {target}: the suffix must be one of {', '.join(WRITERS)}. All but Parquet may add .gz."
        )
    return WRITERS[suffix]


def _with_sidecars(path: Path, nodes: pa.Table, description: str, write_pairs: Callable[[Path], None]) -> None:
    """Nothing is replaced until all three files are complete."""
    targets = (*sidecar_paths(path), path)
    for folder in filter(os.path.isdir, targets):
        raise InputError(f"Cannot write {folder}: it is a folder.")
    with ExitStack() as stack:
        nodes_path, description_path, pairs_path = (stack.enter_context(replacing(target)) for target in targets)
        write_pairs(pairs_path)
        write_table(nodes, nodes_path)
        description_path.write_text(description, encoding="utf-8")
        for scratch in (nodes_path, description_path, pairs_path):
            flush_to_disk(scratch)


def _write_text(network: Network, path: Path) -> None:
    listing = stored_listing(network)
    pairs, nodes = tables_of(listing, network.directed)
    description = description_of(listing, network.directed)
    _with_sidecars(path, nodes, description, lambda scratch: write_table(pairs, scratch, delimiter_for(path)))


def _write_matrix_market(network: Network, path: Path) -> None:
    from blockfit.io.matrix_market import write_matrix_market

    if len(network.columns) > 1 or set(network.columns) != set(network.outcomes):
        raise InputError(
            f"Cannot write {path}: Matrix Market holds one number a pair, but the network has the columns "
            f"{', '.join(network.columns)}. Write CSV, GraphML or Parquet, which keep them all."
        )
    # The format's symmetry states the direction, and cannot keep the order in which a pair was named.
    listing = stored_listing(replace(network, rows=None, direction_guessed=False))
    without_pairs = replace(listing, senders=listing.senders[:0], receivers=listing.receivers[:0], columns={})
    _, nodes = tables_of(without_pairs, network.directed)
    description = description_of(listing, network.directed)
    _with_sidecars(path, nodes, description, lambda scratch: write_matrix_market(network, scratch))


def _write_graphml(network: Network, path: Path) -> None:
    from blockfit.io.graphml import write_graphml

    with replacing(path) as scratch:
        write_graphml(network, scratch)


def _write_parquet(network: Network, path: Path) -> None:
    from blockfit.io.parquet import write_parquet

    with replacing(path) as scratch:
        write_parquet(network, scratch)


WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".graphml": _write_graphml,
    ".mtx": _write_matrix_market,
    ".parquet": _write_parquet,
}
