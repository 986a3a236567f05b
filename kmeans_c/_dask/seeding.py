"""The start of a fit: an ordinary fit to a weighted sample, which one worker holds.

A first sample gives rough centres. By those, a second favours small clusters and far rows (Bachem, Lucic and Krause,
2017), so that its inertia is close to that of all the rows.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dask
import numpy as np
from scipy import sparse
lazy from distributed import get_worker

from .._data import Array, Data
from .._faults import check_finite
from .._fitting import run_assign, run_fit
from .._forms import check_data, in_native_order
from .._metric import NO_DIRECTION
from .._parameters import Settings
from .._threads import count_threads
from .blocks import Blocks, Lazy, Place, uses_cluster
from .steps import take_step

type Starter = Callable[[Data, Settings], Settings]

SAMPLE_ROWS = 20_000  # or 64 for each cluster, if that is more


class Odds(NamedTuple):
    """A row's chance of being picked has three terms."""

    seed: tuple[int, int]
    each_row: float
    each_weight: Array  # for each cluster
    each_error: float = 0.0
    centres: Array | None = None


def count_block(data: Data, _place: Place, _threads: int) -> Array:
    check_finite(data.matrix, "X")
    return np.array([data.counted_rows(), data.scaled_weights().sum()])


def sample_block(data: Data, place: Place, threads: int, odds: Odds) -> Data:
    weights = data.scaled_weights()
    squares, labels = np.zeros(len(weights)), np.zeros(len(weights), np.int32)
    if odds.centres is not None:
        labels, _ = run_assign(data, odds.centres, squares, True, threads)
    chances = np.minimum(odds.each_row + weights * (odds.each_weight[labels] + odds.each_error * squares), 1)
    draws = np.random.default_rng([*odds.seed, place.block]).random(len(weights))
    picked = np.flatnonzero((draws < chances) & (weights > 0))
    return Data(data.matrix[picked], weights=weights[picked] / chances[picked], cosine=data.cosine)


def idle_threads(on_cluster: bool) -> int:
    """While one task runs alone, it may take its worker's whole share."""
    if not on_cluster:
        return count_threads(None)
    return int(get_worker().state.nthreads)


def fit_sample(k: int, settings: Settings, starter: Starter | None, on_cluster: bool, *parts: Data) -> Array:
    matrices, weights = [part.matrix for part in parts], np.concatenate([part.scaled_weights() for part in parts])
    rows = sparse.vstack(matrices, format="csr") if any(map(sparse.issparse, matrices)) else np.concatenate(matrices)
    sample = Data(check_data(rows).matrix, weights=weights, cosine=parts[0].cosine)
    if len(weights) < k:
        sample = sample.take(np.arange(k) % len(weights))
    start = settings.start if isinstance(settings.start, str) else in_native_order(settings.start)
    settings = settings._replace(start=start, threads=settings.threads or idle_threads(on_cluster))
    return run_fit(sample, k, starter(sample, settings) if starter else settings).centres


def fit_to_sample(blocks: Blocks, odds: Odds, k: int, settings: Settings, starter: Starter | None = None) -> Array:
    task: Lazy = dask.delayed(partial(fit_sample, k, settings, starter, uses_cluster()), name="fit_sample")
    return np.asarray(task(*blocks.each(sample_block, odds)).compute())


def choose_start(blocks: Blocks, k: int, settings: Settings, starter: Starter | None) -> Array:
    rows, weight = blocks.reduce(count_block, lambda *parts: np.sum(parts, axis=0)).compute()
    if not rows:
        raise ValueError(NO_DIRECTION)
    wanted = max(SAMPLE_ROWS, 64 * k)
    if rows <= wanted:
        return fit_to_sample(blocks, Odds((0, 0), 1, np.zeros(1)), k, settings, starter)
    few = Odds((settings.seed, 0), wanted / 8 / rows, np.array([wanted / 8 / weight]))
    rough = fit_to_sample(blocks, few, k, settings._replace(start="k-means++", runs=1, max_iter=1, refine=None))
    totals, third = take_step(blocks, rough, measured=True), wanted / 3
    each_weight = third / k / np.where(totals.weights > 0, totals.weights, np.inf)
    odds = Odds((settings.seed, 1), third / rows, each_weight, third / (totals.squares or np.inf), rough)
    return fit_to_sample(blocks, odds, k, settings, starter)
