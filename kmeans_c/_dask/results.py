"""What a fitted model says of a Dask array: lazy labels and distances, and the score."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._data import Array, Data
from .._model import CentreModel, distance_type
from .._sklearn import wants_frames
from .blocks import Lazy, Place, blaming, check_block, cut, open_blocks, places_of, stand_in, task_threads


def snapshot(model: CentreModel, X: Lazy) -> tuple[CentreModel, Data]:
    """A small copy of the model as it is now, for tasks that run later; and a stand-in for the rows."""
    model._check_fitted()
    columns = np.shape(model.cluster_centers_)[-1] if math.isnan(X.shape[-1]) else X.shape[-1]
    like = stand_in(X, 1, columns)
    like.cosine = getattr(model, "metric", None) == "cosine"
    small = copy.copy(model)
    small.cluster_centers_, small.n_jobs = model._check_centres(like).copy(), task_threads(model.n_jobs)
    for name in "labels_", "feature_names_in_", "init", "_stream":
        vars(small).pop(name, None)
    return small, like


def apply(method: Callable[..., Any], place: Place, nothing: Any, width: type, model: CentreModel, rows: Any) -> Any:
    with blaming(place):
        if not rows.shape[0]:
            return nothing
        return method(model, check_block(rows, place, model.cluster_centers_.shape[1], width).matrix)


def map_rows(method: Callable[..., Any], nothing: Any, model: CentreModel, blocks: list[Lazy], X: Lazy) -> list[Lazy]:
    """`nothing` is the result for a block without rows."""
    shared, width = dask.delayed(model, traverse=False), stand_in(X, 1, 1).width
    return [
        dask.delayed(partial(apply, method, place, nothing, width), name="predict")(shared, rows)
        for place, rows in zip(places_of(X.chunks[0]), blocks, strict=True)
    ]


def stack(results: list[Lazy], nothing: Array, X: Lazy) -> Lazy:
    shapes = ((length, *nothing.shape[1:]) for length in X.chunks[0])
    return da.concatenate([da.from_delayed(*pair, meta=nothing) for pair in zip(results, shapes, strict=True)])


def predict(model: CentreModel, X: Lazy, return_distance: bool) -> Any:
    blocks, (small, like) = cut(X), snapshot(model, X)
    method = partial(type(small).predict, return_distance=return_distance)
    nothing = np.empty(0, np.int32), np.empty(0, distance_type(like, small.cluster_centers_))
    if not return_distance:
        return stack(map_rows(method, nothing[0], small, blocks, X), nothing[0], X)
    pairs = map_rows(method, nothing, small, blocks, X)
    return tuple(stack([pair[side] for pair in pairs], nothing[side], X) for side in (0, 1))


def transform(model: CentreModel, X: Lazy) -> Lazy:
    if wants_frames(model):
        raise TypeError('Output as a frame would load the result whole. For Dask, use set_output(transform="default").')
    blocks, (small, like) = cut(X), snapshot(model, X)
    nothing = np.empty((0, len(small.cluster_centers_)), distance_type(like, small.cluster_centers_))
    return stack(map_rows(type(small)._distances, nothing, small, blocks, X), nothing, X)


def score_block(data: Data, _place: Place, _threads: int, model: CentreModel) -> float:
    return model._assign(data, model._check_centres(data), None, True)[1]


def score(model: CentreModel, X: Lazy, sample_weight: Any) -> float:
    blocks = open_blocks(X, sample_weight, getattr(model, "metric", "euclidean"), model.n_jobs, keep=False)
    inertia = blocks.reduce(score_block, lambda *parts: math.fsum(parts), snapshot(model, X)[0]).compute()
    return -float(inertia) * blocks.like.unit
