"""A whole fit of a Dask array."""

import copy
from functools import partial
from typing import Any

import numpy as np

from .._core.bindings import RANDOM_RUNS
from .._data import Data
from .._fitting import Fitted
from .._kmeans import KMeans
from .._parameters import Settings, check_clusters
from .._reports import LLOYD_LINES, reporting
from .._starts import check_start, is_given
from .blocks import Lazy, open_blocks
from .lloyd import iterate
from .seeding import choose_start


def call_init(init: Any, n_init: Any, k: int, sample: Data, settings: Settings) -> Settings:
    start, runs = check_start(init, n_init, k, sample, settings.seed, RANDOM_RUNS, sample.matrix.shape[0])
    is_plain = runs == 1 and settings.refine != "thorough"  # so there is nothing to choose, and it is taken as it is
    return settings._replace(start=start, runs=runs, max_iter=0 if is_plain else settings.max_iter)


def fit(model: KMeans, X: Lazy, sample_weight: Any) -> tuple[Data, Fitted]:
    """A stand-in for the rows, and the result without its labels."""
    blocks = open_blocks(X, sample_weight, model.metric, model.n_jobs, keep=True)
    k, plain, starter = check_clusters(model.n_clusters, blocks.like), copy.copy(model), None
    if callable(model.init):
        plain.init, starter = "random", partial(call_init, model.init, model.n_init, k)
    named_threads = blocks.reading.threads if blocks.reading.threads == model.n_jobs else 0
    settings = plain._check_settings(k, blocks.like, named_threads)
    with reporting(model, LLOYD_LINES, settings.max_iter, float) as reporter:
        if is_given(model.init) and settings.refine != "thorough":
            start = np.asarray(settings.start)
        else:
            start = choose_start(blocks, k, settings, starter)
        if reporter:
            reporter.tell("seeded", 0, 0, 0)
        fitted = iterate(blocks, start, settings, reporter)
        if reporter:
            reporter.show(fitted.steps, fitted.inertia, last=True)
    return blocks.like, fitted
