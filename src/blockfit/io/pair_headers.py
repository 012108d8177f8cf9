"""What a list of pairs leaves unsaid: whether its first row is a header, and which two columns hold the ids."""

import re
from itertools import combinations

from blockfit.errors import InputError
from blockfit.io import names
from blockfit.io.cells import is_empty, is_number, number
from blockfit.io.listing import Layout
from blockfit.io.margins import names_ends
from blockfit.io.table import Table

_END_NAME = re.compile(
    r"(node|vertex|id|ind|individual|animal|person|name|subject|actor|partner|student|v|x|col|column) ?[12ab]?"
)
_LEADING_LABELS = ("id", "row", "no", "index", "event", "obs", "group", "troop", "site", "village", "observer")


def starts_with_header(table: Table, layout: Layout) -> bool:
    header = table.header
    if table.typed:
        return header != [str(k) for k in range(len(header))]
    columns_were_named = not str(layout.sender_column or 1).isdigit()
    if columns_were_named or (names.find_ends(header) and names_ends(header, table.first_rows())):
        return True
    if any(
        cell and not is_number(cell) and not is_empty(cell) and table.looks_numeric(k)
        for k, cell in enumerate(header)
        if k > 1 or not any(map(is_number, header))
    ):
        return True
    if any(map(is_number, header)):
        return False
    seen = table.body.iloc[:100_000, :3].astype("str").melt()["value"].value_counts()
    if any(cell in seen.index for cell in header[:3] if cell):
        return False
    named = sum(bool(_END_NAME.fullmatch(names.words(cell))) or names.is_time(cell) for cell in header)
    numbered = header[0][:-1] == header[1][:-1] and not any(cell.startswith(header[0][:-1]) for cell in seen.index)
    # Where nearly every id comes back, a first row whose cells never do is the header.
    if named or numbered or names.find_nominations(header) or (len(seen) and (seen == 1).mean() <= 0.25):
        return True
    raise InputError(
        f"The first row ({', '.join(header[:4])}) could be a header or a tie. Name the columns sender, receiver or "
        "node1, node2, or pass header=True or header=False (--header, --no-header)."
    )


def end_columns(table: Table, layout: Layout, has_header: bool) -> tuple[int, int, names.Roles]:
    header = table.header
    if layout.sender_column is not None:
        choices = header if has_header else [str(k + 1) for k in range(len(header))]
        first, second = (
            choices.index(names.find_name("column", name, choices))
            for name in (layout.sender_column, layout.receiver_column)
        )
        if first == second:
            raise InputError("sender_column= and receiver_column= name the same column. Name two.")
        found = names.find_ends([header[first], header[second]])
        return first, second, found[2] if found else None
    if found := names.find_ends(header):
        return found
    if several := names.find_nominations(header):
        raise InputError(
            f"The columns {', '.join(several[:4])} seem to name several partners in one row. Give each pair a row of "
            "its own, or name the two columns of ids: sender_column= and receiver_column=."
        )
    if twins := names.find_twins(header):
        return *twins, None
    candidates = [k for k, name in enumerate(header[:12]) if not names.is_time(name) and not names.is_trait(name)]
    cells = {k: {cell.lower() for cell in table.sample(k)} - {""} for k in candidates}
    text = [k for k in candidates if not table.looks_numeric(k)]
    # The two ends draw on the same names, which no other two columns of text do.
    sharing = [(a, b) for a in text for b in text if a < b and cells[a] & cells[b]]
    if sharing:
        a, b = max(sharing, key=lambda pair: len(cells[pair[0]] & cells[pair[1]]))
        if not _describe_numbers(table, a, b, [k for k in candidates if k not in text]):
            return a, b, None
        candidates = []
    if len(candidates) > 2 and names.words(header[candidates[0]]) in _LEADING_LABELS:
        candidates = candidates[1:]
    if len(candidates) >= 2:
        a, b = candidates[:2]
        whole = not any("," in cell or (number(cell) or 0) % 1 for cell in filter(is_number, cells[a] | cells[b]))
        # Columns of 0 and 1 in a wide table mark presence, and a group beside its members is no pair of nodes.
        whole &= not (len(header) > 3 and cells[a] | cells[b] <= {"0", "1"})
        whole &= not (names.words(header[a]) in names.SIGHTINGS and not cells[a] & cells[b])
        later = (
            len(candidates) > 2
            and not cells[a] & cells[b]
            and 2 * len(cells[b] & cells[candidates[2]]) > len(cells[b]) > 2
        )
        if ((a in text) == (b in text) and whole and not later and (has_header or len(header) <= 6)) or (
            len(header) == 2 and whole and not has_header
        ):
            return a, b, None
    shown = ", ".join(header[:8]) if has_header else "there is no header"
    raise InputError(
        f"It is not clear which two columns hold the ids ({shown}). "
        "Name them with sender_column= and receiver_column=, or give the layout: shape='matrix' or shape='groups'."
    )


def _describe_numbers(table: Table, a: int, b: int, numeric: list[int]) -> bool:
    """Whether two columns of text, such as each end's class, only describe the ids in two columns of numbers."""
    labels = table.sample(a) + table.sample(b)
    for one, other in combinations(numeric, 2):
        ids = table.sample(one) + table.sample(other)
        shared = set(table.sample(one)) & set(table.sample(other))
        if shared and len(set(zip(ids, labels, strict=True))) == len(set(ids)) > len(set(labels)):
            return True
    return False
