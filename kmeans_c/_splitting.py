"""The growth of a bisecting fit's tree."""

from bisect import insort_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from scipy import sparse

from ._core import bindings
from ._data import Array, Data
from ._fitting import run_fit
from ._parameters import Settings
from ._reports import Reporter
from ._tree import Nonzeros, Tree

LONG_ROW = 32  # values, from which a row's stored squared length saves much of a pass over it
BATCH_VALUES = 1 << 18


@dataclass(slots=True)
class Node:
    picks: Array  # its rows: a slice of one array that all the nodes share
    centre: Any  # an array or, for sparse rows, Nonzeros
    seed: int  # from its place in the tree, so that the order of the splits changes none of them
    weight: float = 0
    inertia: float = 0
    halves: list[Node] | None = None  # once they are known; empty if its rows that count are all the same
    steps: int = 0  # that they took
    is_fork: bool = False

    def error(self) -> float:
        return self.inertia / self.weight if self.weight else 0


def walk(root: Node) -> Iterator[Node]:
    """Each parent before its children, and the first child's line before the second's."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node.is_fork:
            waiting += reversed(node.halves or [])


class Splitter:
    """Splits one cluster at a time, but works out the likely next ones beside it, to keep the threads busy."""

    def __init__(self, data: Data, k: int, settings: Settings, draw_start: Callable[[Any], Array] | None) -> None:
        rows, columns = data.matrix.shape
        self.data, self.k, self.settings, self.draw_start = data, k, settings, draw_start
        self.root, self.most_steps = Node(np.arange(rows, dtype=np.intp), None, settings.seed), 1
        self.mean = np.empty((1, columns), data.width)  # only for a tree with no split
        self.is_sparse = sparse.issparse(data.matrix)
        most = settings.threads * max(2, min(32, BATCH_VALUES // columns))
        self.pairs = np.empty((min(most, k), 2, columns), data.width)  # for the splits of one call
        self.columns = np.empty((len(self.pairs), 2, columns if self.is_sparse else 0), np.int32)
        self.norms = np.empty(rows) if k > 2 and data.matrix.size >= LONG_ROW * rows else None
        if self.norms is not None:
            bindings.square_rows(data.matrix, self.norms, settings.threads)

    def halve(self, nodes: list[Node], reporter: Reporter | None) -> None:
        if self.draw_start:
            rows = self.data.matrix[nodes[0].picks]
            starts = np.stack([self.draw_start(rows) for _ in range(self.settings.runs)])
            self.settings = self.settings._replace(start=starts)
        results = bindings.bisect(self.data, self.norms, nodes, self.settings, self.pairs, self.columns, reporter)
        for index, (node, (steps, found)) in enumerate(zip(nodes, results, strict=True)):
            seed, cut = (node.seed * 6364136223846793005) % (2**64 - 2), found[0]["count"]
            halves = [
                Node(picks, self.keep(index, side, half["nonzeros"]), seed + 1 + side, half["weight"], half["inertia"])
                for side, picks, half in ((0, node.picks[:cut], found[0]), (1, node.picks[cut:], found[1]))
            ]
            node.halves, node.steps = halves if halves[0].weight and halves[1].weight else [], steps

    def keep(self, index: int, side: int, nonzeros: int) -> Any:
        if not self.is_sparse:
            return self.pairs[index, side].copy()
        used = index, side, slice(nonzeros)
        return Nonzeros(self.pairs[used].copy(), self.columns[used].copy(), self.mean.size)

    def likely_next(self, queue: list[Node], priority: Callable[[Node], float], splits_left: int) -> list[Node]:
        """The one in hand, and those that should come before its halves."""
        most = min(max(splits_left // 2, self.settings.threads), splits_left, len(self.pairs))
        least = priority(queue[-1]) / 2
        return [node for node in queue[: -most - 1 : -1] if node.halves is None and priority(node) >= least]

    def grow(self, by_inertia: bool, reporter: Reporter | None) -> int:
        """Makes a tree of k leaves, and returns how many of them have rows."""
        lines = Reporter(reporter.lines, None, 0, reporter.inertia_of) if reporter and reporter.lines else None
        in_order = lines or self.draw_start or self.settings.threads == 1
        priority = attrgetter("inertia" if by_inertia else "weight")
        queue, leaves, inertia = [self.root], 1, 0.0
        while leaves < self.k and queue:
            if queue[-1].halves is None:
                self.halve(queue[-1:] if in_order else self.likely_next(queue, priority, self.k - leaves), lines)
            node = queue.pop()
            self.most_steps = max(self.most_steps, node.steps)
            if not node.halves:
                continue
            node.is_fork, leaves = True, leaves + 1
            for half in node.halves:
                if half.inertia > 0:
                    insort_left(queue, half, key=priority)
            if reporter:
                inertia += sum(half.inertia for half in node.halves) - node.inertia
                reporter.show(leaves - 1, self.data.inertia(inertia))
        if leaves == 1:
            whole = run_fit(self.data, 1, self.settings._replace(start="random", runs=1))
            self.mean, self.root.inertia = whole.centres, whole.inertia / self.data.unit
            used = np.flatnonzero(self.mean).astype(np.int32)
            self.root.centre = Nonzeros(self.mean[0, used], used, self.mean.size) if self.is_sparse else self.mean[0]
        if leaves < self.k:
            self.add_twins(self.k - leaves)
        return leaves

    def add_twins(self, count: int) -> None:
        """With too few distinct rows, the last leaf gets twins that no row reaches, as the first of equals wins."""
        node = list(walk(self.root))[-1]
        for _ in range(count):
            twin = Node(node.picks[:0], node.centre, 0)
            node.halves, node.is_fork = [Node(node.picks, node.centre, 0, node.weight, node.inertia), twin], True
            node = twin

    def harvest(self) -> tuple[list[Node], Tree | None]:
        """The leaves in order, and the forks as the core reads them."""
        nodes = list(walk(self.root))
        leaves, forks = [node for node in nodes if not node.is_fork], [node for node in nodes if node.is_fork]
        if not forks:
            return leaves, None
        codes = {id(node): ~i for i, node in enumerate(leaves)} | {id(node): i for i, node in enumerate(forks)}
        halves = [half for fork in forks for half in fork.halves or []]
        centres, children = [half.centre for half in halves], np.array([codes[id(half)] for half in halves], np.int32)
        return leaves, Tree(centres if self.is_sparse else np.array(centres), children)
