"""A bisecting model's forks: see the struct of that name in tree.pxd."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._data import Array
from ._forms import in_native_order


class Nonzeros(NamedTuple):
    """A centre of sparse rows."""

    values: Array
    columns: Array
    length: int


def spread(centres: list[Nonzeros]) -> Array:
    table = np.zeros((len(centres), centres[0].length), centres[0].values.dtype)
    for row, centre in zip(table, centres, strict=True):
        row[centre.columns] = centre.values
    return table


@dataclass
class Tree:
    centres: Array | list[Nonzeros]  # of the forks' children. Sparse ones stay so until a prediction needs them.
    children: Array

    @property
    def pairs(self) -> Array:
        centres, self.children = self.centres, in_native_order(self.children)
        dense = self.centres = in_native_order(spread(centres) if isinstance(centres, list) else centres)
        return dense

    def leaf_rows(self) -> Array:
        """Where the leaves are among the centres, by label."""
        return np.argsort(self.children)[len(self.children) // 2 :: -1]

    def leaves(self) -> Array:
        centres, rows = self.centres, self.leaf_rows()
        return spread([centres[row] for row in rows]) if isinstance(centres, list) else centres[rows]

    def ends_in(self, centres: Array) -> bool:
        rows, step = self.leaf_rows(), max(1, 2**16 // self.pairs.shape[1])
        pieces = (slice(first, first + step) for first in range(0, len(rows), step))
        return len(rows) == len(centres) and all(np.array_equal(self.pairs[rows[at]], centres[at]) for at in pieces)
