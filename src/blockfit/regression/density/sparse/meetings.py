"""The classes of nodes, split by separate group, and which of them could meet."""

from functools import cached_property

import numpy as np

from blockfit.regression.density.tape import Indices
from blockfit.regression.density.wiring import class_stride
from blockfit.regression.design import Design
from blockfit.regression.pairs import Nodes


class Meetings:
    """Unknown labels may change, so every combination of them has a class beside each combination of known ones."""

    def __init__(self, design: Design, classes: Indices) -> None:
        self._variants = variants = class_stride(design.groupings, -1)
        known = classes.astype(np.int64) // variants
        count = int(known.max()) + 1
        used, split = np.unique(design.pairs.group * count + known, return_inverse=True)
        group, source = np.divmod(used, count)
        self._first_variant = (split * variants).astype(np.uint32)
        #: Each split class's separate group, in rising order, and the class that it came from.
        self.group: Nodes = np.repeat(group, variants)
        self.source: Nodes = (source[:, None] * variants + np.arange(variants)).ravel()

    def split(self, classes: Indices) -> Indices:
        """The split class of each node, along the last axis."""
        return self._first_variant + classes % np.uint32(self._variants)

    @cached_property
    def pairs(self) -> Nodes:
        """Of split classes that could meet, each pair once."""
        return np.ascontiguousarray(np.argwhere(np.triu(self.group[:, None] == self.group)))
