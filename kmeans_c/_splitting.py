"""The growth of a bisecting fit's tree."""

from bisect import insort_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from ._core import bindings
from ._data import Array, Data
from ._model import Tree
from ._parameters import Settings
from ._reports import Reporter

LONG_ROW = 32  # values, from which a row's stored squared length saves much of a pass over it


@dataclass(slots=True)
class Node:
    picks: Array  # its rows: a slice of one array that all the nodes share
    centre: Array
    seed: int  # from its place in the tree, so that the order of the splits changes none of them
    weight: float = 0
    inertia: float = 0
    halves: "list[Node] | None" = None  # once they are known; empty if its rows that count are all the same
    slot: int = 0  # of the halves' centres
    steps: int = 0  # that they took
    is_fork: bool = False

    def variance(self) -> float:
        return self.inertia / self.weight / len(self.centre) if self.weight else 0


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
        self.root = Node(np.arange(rows), np.zeros(columns, data.width), settings.seed)
        # Slots that stay unused are never touched, and so take no memory.
        self.pairs, self.filled, self.most_steps = np.empty((k - 1 + k // 2, 2, columns), data.width), 0, 1
        self.norms = np.empty(rows) if k > 2 and data.matrix.size >= LONG_ROW * rows else None
        if self.norms is not None:
            bindings.square_rows(data.matrix, self.norms, settings.threads)

    def halve(self, nodes: list[Node], reporter: Reporter | None) -> None:
        if self.draw_start:
            rows = self.data.matrix[nodes[0].picks]
            starts = np.stack([self.draw_start(rows) for _ in range(self.settings.runs)])
            self.settings = self.settings._replace(start=starts)
        results = bindings.bisect(self.data, self.norms, nodes, self.settings, self.pairs[self.filled :], reporter)
        for node, (steps, (first, second)) in zip(nodes, results, strict=True):
            seed, cut, centres = (node.seed * 6364136223846793005) % (2**64 - 2), first[0], self.pairs[self.filled]
            halves = [
                Node(node.picks[:cut], centres[0], seed + 1, *first[1:]),
                Node(node.picks[cut:], centres[1], seed + 2, *second[1:]),
            ]
            node.halves, node.slot, node.steps = halves if first[1] and second[1] else [], self.filled, steps
            self.filled += 1
        if len(nodes) == 1 and not nodes[0].halves:
            self.filled -= 1

    def likely_next(self, queue: list[Node], priority: Callable[[Node], float], splits_left: int) -> list[Node]:
        """Those that should come before the halves of the one in hand, as far as the spare slots allow."""
        threads, spare = self.settings.threads, len(self.pairs) - self.filled - splits_left
        most = min(max(splits_left // 2, threads), splits_left, spare, 32 * threads)
        least = priority(queue[-1]) / 2
        return [node for node in queue[: -max(most, 1) - 1 : -1] if node.halves is None and priority(node) >= least]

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
            labels, settings = np.empty(len(self.root.picks), np.int32), self.settings._replace(start="random", runs=1)
            self.root.inertia = bindings.fit(self.data, settings, self.root.centre[None], labels, None)[0]
        if leaves < self.k:
            self.add_twins(self.k - leaves)
        return leaves

    def add_twins(self, count: int) -> None:
        """With too few distinct rows, the last leaf gets twins that no row reaches, as the first of equals wins."""
        node = list(walk(self.root))[-1]
        for _ in range(count):
            self.pairs[self.filled], node.slot, node.is_fork = node.centre, self.filled, True
            twin = Node(node.picks[:0], node.centre, 0)
            node.halves = [Node(node.picks, node.centre, 0, node.weight, node.inertia), twin]
            node, self.filled = twin, self.filled + 1

    def harvest(self) -> tuple[list[Node], Tree | None]:
        """The leaves in order, and the forks as the core reads them. The nodes' centres are of no more use."""
        nodes = list(walk(self.root))
        leaves = [node for node in nodes if not node.is_fork]
        forks = sorted((node for node in nodes if node.is_fork), key=attrgetter("slot"))
        codes = {id(node): ~label for label, node in enumerate(leaves)}
        for index, fork in enumerate(forks):
            codes[id(fork)] = index
            if index < fork.slot:
                self.pairs[index] = self.pairs[fork.slot]
        children = np.array([codes[id(half)] for fork in forks for half in fork.halves or []], np.int32)
        return leaves, Tree(self.pairs[: len(forks)].reshape(len(children), -1), children) if forks else None
