"""A square matrix of numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockfit.errors import InputError
from blockfit.io.listing import Listing


def from_matrix(matrix: Any, ids: pd.Index | None = None) -> Listing:
    """A NumPy or SciPy matrix. NaN is unobserved, but on the diagonal, or as a whole triangle, it means nothing."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"A matrix must be square, but this one has the shape {matrix.shape}. For a list of pairs pass "
            "shape='pairs', and for a group-by-individual matrix shape='groups'."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"A matrix must hold real numbers, but this one holds {matrix.dtype}.")
    if hasattr(matrix, "tocoo"):
        # Rows are quicker to sum duplicates in, but take memory for every node.
        is_nearly_empty = matrix.nnz < matrix.shape[0]
        entries = matrix.tocoo(copy=True) if matrix.format == "coo" and is_nearly_empty else matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries = entries.tocoo()
        senders, receivers, values = entries.row.astype(np.intp), entries.col.astype(np.intp), entries.data
    else:
        matrix = np.asarray(np.ma.filled(matrix.astype(float), np.nan) if np.ma.isMaskedArray(matrix) else matrix)
        matrix = _without_totals(matrix) if ids is None else matrix
        senders, receivers = np.nonzero(matrix)
        values = matrix[senders, receivers]
    n, directed = matrix.shape[0], None
    values = values.astype(float if values.dtype.kind == "f" else np.int64)
    empty = np.isnan(values)
    keep = (values != 0) & ~(empty & (senders == receivers))
    for triangle in (senders > receivers, senders < receivers) if empty.any() and n > 1 else ():
        if np.count_nonzero(empty & triangle) == n * (n - 1) // 2:
            keep, directed = keep & ~triangle, False
            break
    labels = pd.RangeIndex(n, name="id") if ids is None else ids
    columns = {"weight": values[keep]}
    return Listing(labels, senders[keep], receivers[keep], columns, "matrix", directed, labelled=ids is not None)


def adds_up(matrix: NDArray[Any], n: int) -> bool:
    """Whether the row and the column after the first n, as far as there are any, hold the sums of the cells."""
    cells = matrix[:n, :n]
    return n >= 3 and all(
        # The first sum alone rules out nearly every matrix.
        sums.any() and all(np.allclose(sums[:k], np.nansum(lines[:k], 1), rtol=1e-6, atol=1e-12) for k in (1, n))
        for lines, margin in ((cells, matrix[:n, n:].T), (cells.T, matrix[n:, :n]))
        for sums in margin
    )


def corner_shows_totals(matrix: NDArray[Any], n: int) -> bool:
    """Whether the last cell is the sum of the first n rows and columns, or the only blank on the diagonal."""
    if np.isnan(matrix[-1, -1]):
        return not (np.isnan(np.diagonal(matrix)[:n]).any() or is_binary(matrix))
    return bool(np.isclose(matrix[-1, -1], np.nansum(matrix[:n, :n]), rtol=1e-6, atol=0))


def is_binary(matrix: NDArray[Any]) -> bool:
    """Among such ties, a row and column of sums are a node that is tied to all who have one other tie."""
    return bool(np.isin(np.nan_to_num(matrix), (0, 1)).all())


def _without_totals(matrix: NDArray[Any]) -> NDArray[Any]:
    """A matrix without labels, less a last row and column that add up the others."""
    n = len(matrix) - 1
    if not adds_up(matrix, n) or is_binary(matrix):
        return matrix
    if corner_shows_totals(matrix, n):
        return matrix[:n, :n]
    raise InputError(
        "The last row and column of the matrix hold the sums of the others, so they could be totals or a node. "
        "If they are totals, delete them. If they are a node, label the rows and columns."
    )
