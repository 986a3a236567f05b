"""ISODATA's moves. A merge or a split gives the new centres, or None if it has nothing to do."""

from typing import NamedTuple

import numpy as np

from ._data import Array
from ._moments import Moments, gaps_between


class Limits(NamedTuple):
    std: float
    distance: float
    weight: float
    clusters: int
    doubts_means: bool  # whether the part of a gap that chance explains is left out


def find_neighbours(moments: Moments, threads: int) -> tuple[Array, Array]:
    """Each cluster's nearest other one, and the distance to it."""
    blocks = [(gaps.argmin(axis=0), gaps.min(axis=0)) for _, gaps in gaps_between(moments.means, threads)]
    neighbours, gaps = map(np.concatenate, zip(*blocks, strict=True))
    return neighbours, gaps


def find_tiny(moments: Moments, limits: Limits) -> Array:
    """At most half are dropped at a time, as the rest may grow by their rows."""
    weights = moments.weights
    lightest = np.argsort(weights, kind="stable")[: max(len(weights) // 2, np.count_nonzero(weights == 0))]
    return np.asarray(lightest[(weights[lightest] < limits.weight) | (weights[lightest] == 0)])


def find_outliers(moments: Moments, limits: Limits, tiny: Array, threads: int) -> Array:
    """The tiny clusters whose rows would make their neighbour wide, and then split off from it again."""
    neighbours, gaps = find_neighbours(moments, threads)
    tiny = tiny[moments.weights[tiny] > 0]
    weights, gaps = moments.weights[tiny], gaps[tiny]
    shares = weights / (weights + np.maximum(moments.weights[neighbours[tiny]], limits.weight))
    return np.asarray(tiny[(gaps > limits.distance) & (gaps * np.sqrt(shares) > limits.std)])


def merge_close(moments: Moments, limits: Limits, threads: int) -> Array | None:
    """The closest pairs go first, and no cluster merges twice."""
    neighbours, gaps = find_neighbours(moments, threads)
    if limits.doubts_means:
        # In many columns, the mean of a few rows lies far from that of their group.
        rows = np.bincount(moments.labels, moments.data.scaled_weights() > 0, len(gaps))
        errors = moments.within() / moments.weights.sum() / rows
        gaps = np.sqrt(np.maximum(gaps**2 - errors - errors[neighbours], 0))
    if not gaps.min() < limits.distance:
        return None
    centres, weights = moments.means.copy(), moments.weights
    merged, kept = np.zeros(len(centres), bool), np.ones(len(centres), bool)
    for one in np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps < limits.distance)]:
        other = neighbours[one]
        if not merged[one] and not merged[other]:
            centres[one] += (centres[other] - centres[one]) * (weights[other] / (weights[one] + weights[other]))
            merged[one], merged[other], kept[other] = True, True, False
    return centres[kept]


def split_wide(moments: Moments, limits: Limits) -> Array | None:
    """The halves start a standard deviation to either side, along the widest column. The widest clusters go first."""
    weights = moments.weights
    stds = np.sqrt(moments.column_squares.max(axis=1) / weights)
    wide = np.flatnonzero((stds > limits.std) & (weights >= 2 * limits.weight))
    wide = wide[np.argsort(-stds[wide], kind="stable")[: max(0, limits.clusters - len(weights))]]
    if not len(wide):
        return None
    centres, columns = np.concatenate([moments.means, moments.means[wide]]), moments.column_squares[wide].argmax(axis=1)
    centres[wide, columns] -= stds[wide]
    centres[np.arange(len(weights), len(centres)), columns] += stds[wide]
    return centres
