"""Telling whether a table is a list of pairs, a matrix or a table of sightings."""

from blockfit.io import names
from blockfit.io.listing import Layout, Listing
from blockfit.io.matrix_tables import from_matrix_table, has_row_labels, is_square_of_numbers, with_labels_first
from blockfit.io.pair_tables import from_pair_table
from blockfit.io.sightings import from_sightings, looks_like_sightings
from blockfit.io.table import Table


def from_table(table: Table, layout: Layout) -> Listing:
    if layout.shape in (None, "matrix") and layout.sender_column is None and layout.header is not False:
        table = with_labels_first(table)
    shape = layout.shape or _shape(table, layout)
    if shape == "matrix":
        return from_matrix_table(table, layout.header)
    return from_sightings(table, layout.header) if shape == "groups" else from_pair_table(table, layout)


def _shape(table: Table, layout: Layout) -> str:
    if layout.sender_column is not None:
        return "pairs"
    if layout.header is not False and has_row_labels(table):
        return "matrix"
    if names.find_ends(table.header):
        return "pairs"
    if is_square_of_numbers(table):
        return "matrix"
    if looks_like_sightings(table):
        return "groups"
    return "pairs"
