"""The BisectingKMeans estimator."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _parameters as parameters
from ._core import bindings
from ._data import Array, Data, Table, check_data, check_finite, explain
from ._metric import prepare
from ._model import CentreModel, Tree, warn_of_unused
from ._parameters import DEFAULT_CAP, RandomSource, Settings
from ._reports import LLOYD_LINES, Reporter, reporting
from ._starts import SEEDINGS, as_stream, call_init
from ._threads import count_threads

STRATEGIES = ("biggest_inertia", "largest_cluster")


@dataclass
class Node:
    picks: Array  # its rows: a slice of one array that all the nodes share
    centre: Array
    weight: float
    inertia: float
    children: "list[Node] | None" = None
    fork: int = 0  # its place in the order of the splits


def walk(root: Node) -> Iterator[Node]:
    """Each parent before its children, and the first child's line before the second's."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children or [])


def flatten(root: Node) -> tuple[list[Node], Array]:
    """The leaves in order, and the children of the forks as the core reads them."""
    nodes = list(walk(root))
    leaves, forks = [node for node in nodes if not node.children], [node for node in nodes if node.children]
    codes = {id(node): ~label for label, node in enumerate(leaves)} | {id(node): node.fork for node in forks}
    forks.sort(key=lambda node: node.fork)
    return leaves, np.array([codes[id(child)] for fork in forks for child in fork.children or []], np.int32)


class BisectingKMeans(CentreModel):
    """K-means by splitting one cluster in two, until there are enough.

    A row's label follows the tree of splits: at each fork it takes the nearer of two centres, and the first if they
    tie. That need not be the nearest of all the final centres. Once `cluster_centers_` has been edited, it is.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"} or callable, default="random"
        How each split starts. In a large cluster, "random" starts are first run on a sample. A function
        ``init(X, 2, random_state)`` gets the rows of the cluster to split.
    n_init : int, default=1
        The number of starts for each split.
    random_state : int, RandomState, Generator or None, default=None
    max_iter : int, default=300
    verbose : int, default=0
    copy_x : bool, default=True
    algorithm : {"auto", "lloyd", "elkan", "full"}, default="auto"
        These five are as for `KMeans`, and apply to each split.
    tol : float, default=1e-4
        A split stops once the two centres' squared shifts add up to at most `tol` times the mean squared distance
        of the cluster's rows from its centre.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Whether to split the cluster of the greatest inertia, or of the greatest weight.
    n_jobs : int or None, default=None
    progress : bool, default=False
        These two are as for `KMeans`. The bar counts splits.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of int32, shape (n_samples,)
        Always equal to ``predict(X)``.
    inertia_ : float
    n_iter_ : int
        The most steps that a split took.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from kmeans_c import BisectingKMeans
    >>> model = BisectingKMeans(3, random_state=0).fit([[0], [1], [10], [11], [50], [51]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.5], [10.5], [50.5]], 1.5)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., ArrayLike] = "random",
        n_init: int = 1,
        random_state: RandomSource = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "auto",
        bisecting_strategy: Literal["biggest_inertia", "largest_cluster"] = "biggest_inertia",
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. The parameters are those of `KMeans.fit`."""
        threads = count_threads(self.n_jobs)
        data = prepare(check_data(X), sample_weight, "euclidean", threads)
        k = parameters.check_clusters(self.n_clusters, data)
        by_inertia = parameters.check_choice("bisecting_strategy", self.bisecting_strategy, STRATEGIES) == STRATEGIES[0]
        splitter, pairs = Splitter(self, data, threads), np.empty((k - 1, 2, data.matrix.shape[1]), data.width)
        try:
            with reporting(self, LLOYD_LINES, k - 1, data.inertia, "split") as reporter:
                root, used = splitter.grow(pairs, by_inertia, reporter)
        except bindings.BadValues as error:
            raise explain(error, data, splitter.settings.start, "init") from None
        leaves, children = flatten(root)
        tree = Tree(pairs.reshape(2 * k - 2, -1), children) if k > 1 else None
        labels = np.empty(data.matrix.shape[0], np.int32)
        for label, leaf in enumerate(leaves):
            labels[leaf.picks] = label
        warn_of_unused(used, k)
        self.cluster_centers_, self.labels_, self._tree = np.array([leaf.centre for leaf in leaves]), labels, tree
        self.inertia_, self.n_iter_ = data.inertia(sum(leaf.inertia for leaf in leaves)), splitter.most_steps
        self._remember_columns(data)
        return self


class Splitter:
    """One fit's settings and random stream."""

    def __init__(self, model: BisectingKMeans, data: Data, threads: int) -> None:
        parameters.check_flag("copy_x", model.copy_x)
        source = parameters.check_random_state(model.random_state)
        self.data, self.init, self.most_steps = data, model.init, 1
        if callable(self.init):
            check_finite(data.matrix, "X", data.columns)
            source = as_stream(source)
        self.source = source
        self.settings = Settings(
            "random" if callable(self.init) else parameters.check_choice("init", self.init, SEEDINGS),
            parameters.check_count("n_init", model.n_init),
            parameters.draw_seed(source),
            parameters.check_count("max_iter", model.max_iter),
            parameters.check_amount("tol", model.tol) * data.matrix.shape[1],
            None,
            parameters.check_choice("algorithm", model.algorithm, parameters.ALGORITHMS),
            (DEFAULT_CAP, DEFAULT_CAP),
            threads,
        )

    def split(self, node: Node, centres: Array, reporter: Reporter | None) -> list[Node] | None:
        """The node's two halves, whose centres go into `centres`, or None if its rows that count are all the same."""
        start = self.settings.start
        if callable(self.init):
            rows = self.data.matrix[node.picks]
            start = np.stack([call_init(self.init, rows, 2, self.data, self.source) for _ in range(self.settings.runs)])
        self.settings = self.settings._replace(start=start, seed=(self.settings.seed + 1) % 2**64)
        variance = node.inertia / node.weight / len(node.centre) if node.weight else 0
        steps, (first, second) = bindings.bisect(self.data, node.picks, variance, self.settings, centres, reporter)
        self.most_steps = max(self.most_steps, steps)
        if not first[1] or not second[1]:
            return None
        cut = first[0]
        return [Node(node.picks[:cut], centres[0], *first[1:]), Node(node.picks[cut:], centres[1], *second[1:])]

    def whole(self, root: Node) -> None:
        """Measures the root, which only a fit that never splits it needs."""
        centres, labels = root.centre[None], np.empty(len(root.picks), np.int32)
        settings = self.settings._replace(start="random", runs=1)
        root.inertia = bindings.fit(self.data, settings, centres, labels, None)[0]

    def grow(self, pairs: Array, by_inertia: bool, reporter: Reporter | None) -> tuple[Node, int]:
        """The root of a tree with a fork for each of the `pairs`, which it fills, and how many leaves have rows."""
        (rows, columns), k = self.data.matrix.shape, len(pairs) + 1
        root = Node(np.arange(rows), np.zeros(columns, self.data.width), 0, 0)
        lines = Reporter(reporter.lines, None, 0, reporter.inertia_of) if reporter and reporter.lines else None
        arrivals, leaves, inertia = count(1), 1, 0.0
        queue = [(0.0, 0, root)]
        while leaves < k and queue:
            node = heapq.heappop(queue)[2]
            node.children, node.fork = self.split(node, pairs[leaves - 1], lines), leaves - 1
            if node.children is None:
                continue
            for child in node.children:
                if child.inertia > 0:
                    heapq.heappush(queue, (-(child.inertia if by_inertia else child.weight), next(arrivals), child))
            leaves, inertia = leaves + 1, inertia - node.inertia + sum(child.inertia for child in node.children)
            if reporter:
                reporter.show(leaves - 1, self.data.inertia(inertia))
        if root.children is None:
            self.whole(root)
        # With too few distinct rows, the last leaf gets twins that no row reaches, as the first of equals wins.
        *_, node = walk(root)
        for fork in range(leaves - 1, k - 1):
            pairs[fork], node.fork = node.centre, fork
            node.children = [
                Node(node.picks, node.centre, node.weight, node.inertia),
                Node(node.picks[:0], node.centre, 0, 0),
            ]
            node = node.children[1]
        return root, leaves
