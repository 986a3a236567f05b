"""A weighted sample of a stream, of bounded size, that stands for it whatever its order.

A row stays with a chance in proportion to its importance, and its weight grows to make up for those that go
(priority sampling: Duffield, Lund and Thorup, 2007).
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ._core import bindings
from ._data import Array, Data
from ._forms import check_data
from ._metric import prepare

MOST_BLOCKS = 32
FEW_VALUES = 1 << 14  # in a block: so few are quicker to copy than to take a block at a time


def summary_size(k: int, columns: int) -> int:
    """Few columns need more rows for each cluster, and can afford them."""
    return max(min(2048, 2**19 // columns), k * min(max(8192 // columns, 16), 256))


def stack(blocks: tuple[Any, ...]) -> Any:
    if not any(map(sparse.issparse, blocks)):
        return np.concatenate(blocks)
    # SciPy has no sparse float16.
    parts = [sparse.csr_array(block.astype(Data(block).width, copy=False)) for block in blocks]
    return sparse.vstack(parts, format="csr")


class Offer:
    """Rows' claims to a place, by their centres and the rows before them; and their own `masses` and `error`."""

    def __init__(self, weights: Array, labels: Array, squares: Array, masses: Array, error: float, seed: int) -> None:
        self.weights, self.masses = weights, np.zeros(len(masses))
        self.importances, self.priorities = np.empty(len(labels)), np.empty(len(labels))
        self.error = bindings.draw_priorities(
            weights, labels, squares, masses, error, seed, self.masses, self.importances, self.priorities
        )

    def accept(self, threshold: float, size: int) -> tuple[Array, Array, float]:
        """The rows that stay, `size` at most; their new weights; and the new threshold."""
        (kept,) = (self.priorities > threshold).nonzero()
        if len(kept) > size:
            threshold = float(np.partition(self.priorities, -size - 1)[-size - 1])
            (kept,) = (self.priorities > threshold).nonzero()
        return kept, self.weights[kept] * np.maximum(1, threshold / self.importances[kept]), threshold


@dataclass
class Summary:
    """It is never changed, so that a failed call leaves the model as it was."""

    blocks: tuple[Any, ...] = ()  # of rows, dense or CSR
    weights: tuple[Array, ...] = ()  # for each block
    threshold: float = 0.0  # the importance that is sure to be kept

    def __len__(self) -> int:
        return sum(map(len, self.weights))

    def add(self, rows: Any, weights: Array) -> Summary:
        """With a copy of each row that has weight."""
        (kept,) = weights.nonzero()
        return self.extended(rows, kept, weights[kept], self.threshold)

    def extended(self, rows: Any, kept: Array, weights: Array, threshold: float) -> Summary:
        if len(kept) == 0:
            return Summary(self.blocks, self.weights, threshold)
        block = rows.take(kept, axis=0) if isinstance(rows, np.ndarray) else rows[kept]
        grown = Summary((*self.blocks, block), (*self.weights, weights), threshold)
        return grown.merged() if len(grown.blocks) > MOST_BLOCKS else grown

    def merged(self) -> Summary:
        if len(self.blocks) < 2:
            return self
        return Summary((stack(self.blocks),), (np.concatenate(self.weights),), self.threshold)

    def contents(self, metric: str, threads: int) -> Data:
        whole = self.merged()
        return prepare(check_data(whole.blocks[0]), whole.weights[0], metric, threads)

    def thinned(self, centres: Array, metric: str, seed: int, size: int, threads: int) -> Summary:
        """Cut to `size` rows, by their importance to the centres as they are now."""
        old = self.merged() if sum(block.size for block in self.blocks) <= FEW_VALUES * len(self.blocks) else self
        labels, squares = np.empty(len(old), np.int32), np.empty(len(old))
        edges = np.cumsum([0, *map(len, old.weights)])
        for rows, (first, end) in zip(old.blocks, pairwise(edges), strict=True):
            data = Data(check_data(rows).matrix, cosine=metric == "cosine")
            bindings.assign(data, centres, None, labels[first:end], squares[first:end], True, threads)
        offer = Offer(np.concatenate(old.weights), labels, squares, np.zeros(len(centres)), 0, seed)
        (kept, weights, threshold), summary = offer.accept(0, size), Summary()
        for rows, first, (low, high) in zip(old.blocks, edges, pairwise(kept.searchsorted(edges)), strict=False):
            summary = summary.extended(rows, kept[low:high] - first, weights[low:high], threshold)
        return summary
