"""A bisecting model's forks: see the struct of that name in tree.pxd."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ._data import Array
from ._forms import in_native_order


@dataclass
class Tree:
    centres: Any  # of the forks' children. Those of sparse rows stay sparse until a prediction needs them.
    children: Array

    @property
    def pairs(self) -> Array:
        centres, self.children = self.centres, in_native_order(self.children)
        dense = self.centres = in_native_order(centres.toarray() if sparse.issparse(centres) else centres)
        return dense

    def leaf_rows(self) -> Array:
        """Where the leaves are among the centres, by label."""
        return np.argsort(self.children)[len(self.children) // 2 :: -1]

    def leaves(self) -> Array:
        chosen = self.centres[self.leaf_rows()]
        return np.asarray(chosen.toarray() if sparse.issparse(chosen) else chosen)

    def ends_in(self, centres: Array) -> bool:
        rows, step = self.leaf_rows(), max(1, 2**16 // self.pairs.shape[1])
        pieces = (slice(first, first + step) for first in range(0, len(rows), step))
        return len(rows) == len(centres) and all(np.array_equal(self.pairs[rows[at]], centres[at]) for at in pieces)
