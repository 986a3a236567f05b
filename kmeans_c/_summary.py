"""A weighted sample of a stream, of bounded size, that does not depend on the stream's order.

It is priority sampling (Duffield, Lund and Thorup, 2007). A row's priority is its importance over a uniform draw,
and the rows of highest priority stay.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ._data import Array, Data, check_data
from ._metric import prepare

MOST_BLOCKS = 64


def summary_size(k: int, columns: int) -> int:
    """Few columns need more rows for each cluster, and can afford them."""
    return max(2048, k * min(max(8192 // columns, 16), 256))


def stack(blocks: tuple[Any, ...]) -> Any:
    if not any(map(sparse.issparse, blocks)):
        return np.concatenate(blocks)
    # SciPy has no sparse float16.
    parts = [sparse.csr_array(block.astype(Data(block).width, copy=False)) for block in blocks]
    return sparse.vstack(parts, format="csr")


@dataclass(frozen=True)
class Summary:
    blocks: tuple[Any, ...] = ()  # of rows, dense or CSR
    facts: tuple[Array, ...] = ()  # for each block, three rows: weights, importances and priorities
    threshold: float = 0.0  # the highest priority that was dropped

    def __len__(self) -> int:
        return sum(facts.shape[1] for facts in self.facts)

    def add(self, rows: Any, weights: Array, importances: Array, draws: Array, size: int) -> "Summary":
        """With more rows, of which it holds up to twice `size`. `draws` are uniform in [0, 1)."""
        facts = np.array([weights, importances, importances / (1 - draws)])
        kept = np.flatnonzero(facts[2] > self.threshold)
        threshold = self.threshold
        if len(kept) > 2 * size:
            threshold = np.partition(facts[2], -size - 1)[-size - 1]
            kept = np.flatnonzero(facts[2] > threshold)
        if len(kept) == 0:
            return self
        grown = Summary((*self.blocks, rows[kept]), (*self.facts, facts[:, kept]), threshold)
        if threshold > self.threshold or len(grown) > 2 * size:
            return grown.thinned(size)
        return grown.merged() if len(grown.blocks) > MOST_BLOCKS else grown

    def merged(self) -> "Summary":
        if len(self.blocks) < 2:
            return self
        return Summary((stack(self.blocks),), (np.concatenate(self.facts, axis=1),), self.threshold)

    def thinned(self, size: int) -> "Summary":
        whole = self.merged()
        priorities = whole.facts[0][2]
        threshold = max(self.threshold, np.sort(priorities)[-size - 1] if len(priorities) > size else 0)
        kept = np.flatnonzero(priorities > threshold)
        return Summary((whole.blocks[0][kept],), (whole.facts[0][:, kept],), float(threshold))

    def contents(self, metric: str, threads: int) -> Data:
        """The rows, with the weights with which they stand for the whole stream."""
        whole = self.merged()
        weights, importances, _ = whole.facts[0]
        weights = weights * np.maximum(1, self.threshold / importances)
        return prepare(check_data(whole.blocks[0]), weights, metric, threads)
