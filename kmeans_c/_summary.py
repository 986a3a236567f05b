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


def summary_size(k: int, columns: int) -> int:
    """Few columns need more rows for each cluster, and can afford them."""
    return max(min(2048, 2**19 // columns), k * min(max(8192 // columns, 16), 256))


def stack(blocks: tuple[Any, ...]) -> Any:
    if not any(map(sparse.issparse, blocks)):
        return np.concatenate(blocks)
    # SciPy has no sparse float16.
    parts = [sparse.csr_array(block.astype(Data(block).width, copy=False)) for block in blocks]
    return sparse.vstack(parts, format="csr")


def importances(weights: Array, labels: Array, squares: Array, masses: Array, error: float) -> Array:
    """Rows count for more if they are far from their centre or in a light cluster, as in subset.pyx.

    `masses` are the weights of the clusters so far, these rows' included, and `error` is their inertia.
    """
    total = masses.sum()
    lightness = np.divide(total / len(masses), masses, out=np.zeros(len(masses)), where=masses > 0)
    shares: Array = weights * (1 + lightness[labels])
    return shares + weights * squares / error * total if error else shares


def draw_weights(weights: Array, importance: Array, draws: Array, threshold: float, size: int) -> tuple[Array, float]:
    """New weights, 0 for all but `size` rows at most, and the new threshold. `draws` are uniform in [0, 1)."""
    priorities = importance / (1 - draws)
    if np.count_nonzero(priorities > threshold) > size:
        threshold = float(np.partition(priorities, -size - 1)[-size - 1])
    kept, grown = np.flatnonzero(priorities > threshold), np.zeros(len(weights))
    grown[kept] = weights[kept] * np.maximum(1, threshold / importance[kept])
    return grown, threshold


@dataclass(frozen=True)
class Summary:
    blocks: tuple[Any, ...] = ()  # of rows, dense or CSR
    weights: tuple[Array, ...] = ()  # for each block
    threshold: float = 0.0  # the importance that is sure to be kept

    def __len__(self) -> int:
        return sum(map(len, self.weights))

    def add(self, rows: Any, weights: Array) -> "Summary":
        """With a copy of each row that has weight."""
        kept = np.flatnonzero(weights)
        if len(kept) == 0:
            return self
        grown = Summary((*self.blocks, rows[kept]), (*self.weights, weights[kept]), self.threshold)
        return grown.merged() if len(grown.blocks) > MOST_BLOCKS else grown

    def offer(self, rows: Any, weights: Array, importance: Array, draws: Array, size: int) -> "Summary":
        """With at most `size` more rows, drawn by importance."""
        weights, threshold = draw_weights(weights, importance, draws, self.threshold, size)
        return Summary(self.blocks, self.weights, threshold).add(rows, weights)

    def merged(self) -> "Summary":
        if len(self.blocks) < 2:
            return self
        return Summary((stack(self.blocks),), (np.concatenate(self.weights),), self.threshold)

    def contents(self, metric: str, threads: int) -> Data:
        whole = self.merged()
        return prepare(check_data(whole.blocks[0]), whole.weights[0], metric, threads)

    def thinned(self, centres: Array, metric: str, random: "np.random.Generator", size: int, threads: int) -> "Summary":
        """Cut to `size` rows, by their importance to the centres as they are now."""
        weights, labels, squares = np.concatenate(self.weights), np.empty(len(self), np.int32), np.empty(len(self))
        edges = np.cumsum([0, *map(len, self.weights)])
        parts = [slice(first, end) for first, end in pairwise(edges)]
        for rows, part in zip(self.blocks, parts, strict=True):
            data = Data(check_data(rows).matrix, cosine=metric == "cosine")
            bindings.assign(data, centres, None, labels[part], squares[part], True, threads)
        masses, error = np.bincount(labels, weights, len(centres)), float((weights * squares).sum())
        importance = importances(weights, labels, squares, masses, error)
        weights, threshold = draw_weights(weights, importance, random.random(len(self)), 0, size)
        summary = Summary(threshold=threshold)
        for rows, part in zip(self.blocks, parts, strict=True):
            summary = summary.add(rows, weights[part])
        return summary
