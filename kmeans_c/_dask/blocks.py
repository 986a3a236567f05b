"""A Dask array as blocks of whole rows, and tasks over them. Dask may redo or move any of them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.sizeof import sizeof
from scipy import sparse

from .._core import bindings
from .._data import Array, Data
from .._forms import check_data, is_lazy, to_numbers
from .._metric import prepare
from .._parameters import check_choice, is_integer
from .._threads import count_threads
from .._weights import check_weights

type Lazy = Any  # a Dask array, or a delayed value

BRANCHES = 8  # of the tree of sums
SMALL_BYTES = 1 << 15


class Place(NamedTuple):
    block: int
    first: float  # the block's first row, or NaN if the lengths before it are unknown
    rows: float


@contextmanager
def blaming(place: Place) -> Iterator[None]:
    """Makes an error name the row of the whole array."""

    def renumber(found: re.Match[str]) -> str:
        if math.isnan(place.first):
            return f"{found[0]} of block {place.block}"
        return f" in row {int(found[1]) + int(place.first)}"

    try:
        yield
    except (TypeError, ValueError) as error:
        error.args = (re.sub(r" in row (\d+)", renumber, str(error), count=1),)
        raise


def join_columns(*parts: Any) -> Any:
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts, axis=1)


def cut(X: Lazy) -> list[Lazy]:
    if not isinstance(X, da.Array):
        raise TypeError(f"X is a lazy {type(X).__name__}. Give a Dask array, such as a frame's to_dask_array().")
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array, got {X.ndim}D array of shape {X.shape}. Reshape it to rows by columns.")
    return [parts[0] if len(parts) == 1 else dask.delayed(join_columns)(*parts) for parts in X.to_delayed()]


def places_of(lengths: Sequence[float]) -> list[Place]:
    return list(map(Place, range(len(lengths)), np.cumsum([0, *lengths[:-1]]).tolist(), lengths, strict=True))


def stand_in(X: Lazy, rows: int, columns: int) -> Data:
    """Rows of X's shape and type that take no memory, for the checks of settings."""
    return Data(np.broadcast_to(check_data(np.zeros((1, 1), X.dtype)).matrix, (rows, columns)))


def check_block(rows: Any, place: Place, columns: int, width: type) -> Data:
    """Dask takes a block's shape and type on trust, and the core must not."""
    data = check_data(rows)
    if data.matrix.shape[1] != columns or abs(data.matrix.shape[0] - place.rows) > 0:
        raise ValueError(
            f"Block {place.block} of X has the shape {data.matrix.shape}, but the array says {(place.rows, columns)}. "
            "A function that changes a block's shape needs chunks= in map_blocks."
        )
    if data.width is not width:
        raise ValueError(
            f"Block {place.block} of X holds {data.matrix.dtype}, but the array has another dtype. "
            "Give the true dtype= to map_blocks or from_delayed."
        )
    return data


def task_threads(n_jobs: Any) -> int:
    """Dask runs a task on each core of a worker's share, so a task gets one thread unless the user names a number."""
    threads = count_threads(n_jobs)
    return threads if is_integer(n_jobs) and n_jobs > 0 else 1


def uses_cluster() -> bool:
    return type(getattr(dask.base.get_scheduler(), "__self__", None)).__module__.startswith("distributed")


def greatest_weight(place: Place, weights: Any) -> float:
    with blaming(place):
        settled, unit = check_weights(weights, int(place.rows), may_be_void=True)
    return 1.0 if settled is None else float(settled.max()) * unit


def cut_weights(sample_weight: Any, lengths: Sequence[int]) -> list[Lazy]:
    rows = sum(lengths)
    if is_lazy(sample_weight) and not hasattr(type(sample_weight), "__array__"):
        raise TypeError("sample_weight is lazy, but is not an array. Wrap it in dask.array.from_delayed.")
    weights = sample_weight if is_lazy(sample_weight) else to_numbers(sample_weight, "sample_weight")
    weights = da.asarray(weights) if weights.ndim else da.full(rows, weights)
    if math.isnan(weights.size):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}: give one weight for each row.")
    return list(weights.rechunk((tuple(lengths),)).to_delayed())


@dataclass(frozen=True)
class Reading:
    """What all blocks share."""

    columns: int
    width: type
    metric: str
    threads: int
    weighing: dict[str, float] | None = None  # of all the weights

    @property
    def unit(self) -> float:
        return 1.0 if self.weighing is None else self.weighing["unit"]

    def run(
        self, task: Callable[..., Any], place: Place, shared: tuple[Any, ...], rows: Any, weights: Any, *own: Any
    ) -> Any:
        with blaming(place):
            data = check_block(rows, place, self.columns, self.width)
            if self.weighing is not None:
                given = np.require(weights, np.float64, ["C", "A"])
                bindings.settle_weights(given, self.weighing, weights := np.empty(len(given)))
            data = prepare(data, weights, self.metric, self.threads, void="any")
            # A block of faint weights must count in the same unit as the others.
            if data.unit != 1:
                data = replace(data, weights=data.true_weights(), blank_weight=data.blank_weight * data.unit, unit=1.0)
            return task(data, place, self.threads, *shared, *own)


@dataclass
class Blocks:
    """The blocks that have rows."""

    like: Data  # a stand-in for the whole array
    reading: Reading
    places: list[Place]
    rows: Sequence[Lazy]
    weights: Sequence[Lazy]

    def each(self, task: Callable[..., Any], *shared: Any, own: Sequence[Lazy] | None = None) -> list[Lazy]:
        """Calls `task(data, place, threads, *shared)` on each block, with the block's part of `own` too."""
        # Large arguments travel once to each worker. Small ones are quicker inside each task.
        inside, apart = ([shared], []) if sizeof(shared) < SMALL_BYTES else ([], [dask.delayed(shared, traverse=False)])
        return [
            dask.delayed(partial(self.reading.run, task, place, *inside), name=task.__name__)(*apart, *parts)
            for place, *parts in zip(self.places, self.rows, self.weights, *([own] if own else []), strict=True)
        ]

    def reduce(
        self, task: Callable[..., Any], combine: Callable[..., Any], *shared: Any, own: Sequence[Lazy] | None = None
    ) -> Lazy:
        """Combines the results in a tree whose shape depends only on the number of blocks."""
        results = self.each(task, *shared, own=own)
        while len(results) > 1:
            results = [dask.delayed(combine)(*results[i : i + BRANCHES]) for i in range(0, len(results), BRANCHES)]
        return results[0]


def open_blocks(X: Lazy, sample_weight: Any, metric: Any, n_jobs: Any, *, keep: bool) -> Blocks:
    """With `keep`, a cluster holds on to the blocks between passes. A local scheduler reads them again in each."""
    metric, threads = check_choice("metric", metric, ("euclidean", "cosine")), task_threads(n_jobs)
    hold: Callable[..., Any] = dask.persist if keep and uses_cluster() else lambda *parts: parts
    rows, lengths, columns = hold(*cut(X)), X.chunks[0], X.shape[1]
    if math.isnan(X.size):
        lengths, (columns, *_) = zip(*dask.compute(*map(dask.delayed(np.shape), rows)), strict=True)
    if not sum(lengths) or not columns:
        check_data(np.empty((sum(lengths), columns)))
    like = replace(stand_in(X, sum(lengths), columns), cosine=metric == "cosine")
    reading = Reading(columns, like.width, metric, threads)
    places = [place for place in places_of(lengths) if place.rows]
    rows, lengths = ([part[place.block] for place in places] for part in (rows, lengths))
    if sample_weight is None:
        return Blocks(like, reading, places, rows, [None] * len(rows))
    weights = hold(*cut_weights(sample_weight, lengths))
    tasks = (dask.delayed(partial(greatest_weight, place)) for place in places)
    peaks: Array = np.array(dask.compute(*(task(part) for task, part in zip(tasks, weights, strict=True))))
    check_weights(peaks, len(peaks))
    reading = replace(reading, weighing=bindings.weigh(peaks))
    return Blocks(replace(like, unit=reading.unit), reading, places, rows, weights)
