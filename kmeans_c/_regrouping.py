"""ISODATA's three moves. Each gives the new centres, or None if it has nothing to do."""

from typing import NamedTuple

import numpy as np

from ._data import Array
from ._moments import Moments, gaps_between


class Limits(NamedTuple):
    std: float
    distance: float
    weight: float
    clusters: int


def drop_tiny(moments: Moments, limits: Limits) -> Array | None:
    """At most half go at a time, as the rest may grow by their rows."""
    weights = moments.weights
    lightest = np.argsort(weights, kind="stable")[: max(len(weights) // 2, np.count_nonzero(weights == 0))]
    tiny = lightest[(weights[lightest] < limits.weight) | (weights[lightest] == 0)]
    return np.delete(moments.means, tiny, axis=0) if len(tiny) else None


def merge_close(moments: Moments, limits: Limits, threads: int) -> Array | None:
    """The closest pairs go first, and no cluster merges twice."""
    blocks = [(gaps.argmin(axis=1), gaps.min(axis=1)) for _, gaps in gaps_between(moments.means, threads)]
    neighbours, gaps = map(np.concatenate, zip(*blocks, strict=True))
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
