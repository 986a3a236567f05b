"""Lloyd's iteration over blocks, by the core's rules for empty clusters and for stopping."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data import Array, Data
from .._fitting import Fitted, run_assign
from .._metric import unit_centres
from .._parameters import Settings
from .._reports import Reporter
from .blocks import Blocks, Place
from .steps import Totals, open_memories, take_step

# How far adding up the blocks' rounded sums may move the mean of identical rows.
ROUNDING = 4 * np.finfo(np.float64).eps


class Spare(NamedTuple):
    """A row that could refill an empty cluster. Sorted, the farthest come first, and then the earliest."""

    nearness: float
    row: int
    label: int
    values: Array


def inertia_of(blocks: Blocks, totals: Totals) -> float:
    return replace(blocks.like, blank_weight=totals.blank_weight).inertia(totals.squares)


def list_spares(data: Data, place: Place, threads: int, centres: Array, wanted: int) -> tuple[Array, list[Spare]]:
    """Each cluster's number of rows, and enough of the farthest rows for `wanted` empty clusters."""
    squares = np.empty(data.matrix.shape[0])
    labels, _ = run_assign(data, centres, squares, True, threads)
    counted = data.scaled_weights() > 0
    counts, candidates = np.bincount(labels[counted], minlength=len(centres)), np.flatnonzero(counted & (squares > 0))
    # A cluster's last row is passed over, which can happen once in each small cluster.
    chosen = candidates[np.argsort(-squares[candidates], kind="stable")[: wanted + np.count_nonzero(counts <= wanted)]]
    rows = data.rows(chosen).astype(np.float64)
    rows = unit_centres(rows, "X") if data.cosine and len(rows) else rows
    spares = [
        Spare(-squares[i], int(place.first) + int(i), int(labels[i]), row) for i, row in zip(chosen, rows, strict=True)
    ]
    return counts, [spare for spare in spares if not within_rounding(spare.values, centres[spare.label]).all()]


def merge_spares(wanted: int, *parts: tuple[Array, list[Spare]]) -> tuple[Array, list[Spare]]:
    counts: Array = np.sum([part[0] for part in parts], axis=0)
    spares = sorted(spare for part in parts for spare in part[1])
    return counts, spares[: wanted + np.count_nonzero(counts <= wanted)]


def refill(blocks: Blocks, centres: Array, totals: Totals) -> Totals:
    """Gives each empty cluster the farthest row that can be spared, as the core does."""
    empty, taken = np.flatnonzero(totals.weights == 0), list[Spare]()
    counts, spares = blocks.reduce(list_spares, partial(merge_spares, len(empty)), centres, len(empty)).compute()
    for spare in spares:
        if len(taken) < len(empty) and counts[spare.label] > 1:
            counts[spare.label] -= 1
            taken.append(spare)
    # Taking a far row out of its cluster's sum would leave that sum no digits.
    totals = take_step(blocks, centres, left_out=[spare.row for spare in taken]) if taken else totals
    sums, weights = totals.sums.copy(), totals.weights.copy()
    for j, spare in zip(empty, taken, strict=False):
        sums[j], weights[j] = spare.values, 1
    return totals._replace(sums=sums, weights=weights)


def within_rounding(values: Array, centres: Array) -> Array:
    return np.asarray(abs(values - centres) <= ROUNDING * abs(centres.astype(np.float64)))


def move_centres(centres: Array, totals: Totals, cosine: bool) -> Array:
    """To their means. One with no rows stays, and so does one whose unit rows cancel out."""
    means = totals.sums / np.where(totals.weights > 0, totals.weights, 1)[:, None]
    lengths = np.linalg.norm(means, axis=1, keepdims=True) if cosine else (totals.weights[:, None] > 0) * 1.0
    means = (means / np.maximum(lengths, 1e-100)).astype(centres.dtype)
    return np.where((lengths < 1e-100) | within_rounding(means, centres), centres, means)


def mean_variance(blocks: Blocks, centres: Array, totals: Totals) -> float:
    """Of the columns. Going by one centre keeps a huge constant column exact."""
    anchor = centres[totals.weights.argmax()][None].astype(np.float64)
    overall = Totals(totals.sums.sum(axis=0, keepdims=True), totals.weights.sum(keepdims=True), 0, 0)
    around = take_step(blocks, move_centres(anchor, overall, cosine=False), measured=True)
    return float(around.squares / overall.weights[0] / centres.shape[1])


def iterate(blocks: Blocks, centres: Array, settings: Settings, reporter: Reporter | None) -> Fitted:
    """The labels are left empty."""
    tolerance, steps, converged, memories = 0.0, 0, False, open_memories(blocks, settings)
    while steps < settings.max_iter and not converged:
        totals = take_step(blocks, centres, measured=reporter is not None, memories=memories)
        if steps == 0 and settings.tol:
            tolerance = settings.tol * mean_variance(blocks, centres, totals)
        filled = totals if totals.weights.all() else refill(blocks, centres, totals)
        earlier, centres = centres, move_centres(centres, filled, blocks.like.cosine)
        shift = float(((centres.astype(np.float64) - earlier) ** 2).sum())
        converged = shift <= tolerance
        if reporter:
            reporter.tell("stepped", steps, inertia_of(blocks, totals), 0)
            if converged:
                reporter.tell("within tolerance" if shift else "settled", steps, shift, tolerance)
        steps += 1
    totals = take_step(blocks, centres, measured=True, memories=memories)
    converged = converged or np.array_equal(centres, move_centres(centres, totals, blocks.like.cosine))
    inertia, used = inertia_of(blocks, totals), int(np.count_nonzero(totals.weights))
    return Fitted(centres, np.empty(0, np.int32), inertia, steps, converged, used)
