"""Cholesky factors of four small matrices at once, one in each lane.

A row of an array holds the lower triangles, entry after entry. A factor's diagonal is stored inverted.
"""

from blockfit.regression.density.lanes import WIDTH, add_to, load, sqrt, store
from blockfit.regression.density.tape import Matrix, inline


def triangle_width(size: int) -> int:
    return size * (size + 1) // 2 * WIDTH


@inline
def at(row: int, column: int) -> int:
    """Where an entry on or below the diagonal starts."""
    return (row * (row + 1) // 2 + column) * WIDTH


@inline
def factorise(shared: Matrix, size: int, own: Matrix, factor: Matrix, row: int) -> None:
    """Write the factor of a matrix that all lanes share plus one of each lane's own."""
    for i in range(size):
        pivot = shared[i, i] + load(own, row, at(i, i))
        for j in range(i):
            entry = shared[i, j] + load(own, row, at(i, j))
            for k in range(j):
                entry -= load(factor, row, at(i, k)) * load(factor, row, at(j, k))
            entry *= load(factor, row, at(j, j))
            store(factor, row, at(i, j), entry)
            pivot -= entry * entry
        store(factor, row, at(i, i), 1.0 / sqrt(pivot))


@inline
def undo_factorising(factor: Matrix, row: int, size: int, grad: Matrix, grad_row: int) -> None:
    """Turn the gradient in a factor, in place, into that in the lower triangle of its matrix."""
    for i in range(size - 1, -1, -1):
        for j in range(i, -1, -1):
            in_entry = (0.5 if i == j else 1.0) * load(grad, grad_row, at(i, j)) * load(factor, row, at(j, j))
            store(grad, grad_row, at(i, j), in_entry)
            in_entry = 0.0 - in_entry
            if j < i:
                add_to(grad, grad_row, at(j, j), in_entry * load(factor, row, at(i, j)))
            for k in range(j):
                add_to(grad, grad_row, at(i, k), in_entry * load(factor, row, at(j, k)))
                add_to(grad, grad_row, at(j, k), in_entry * load(factor, row, at(i, k)))
