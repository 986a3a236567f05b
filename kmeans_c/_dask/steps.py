"""One Lloyd step over the blocks: each runs the core's step, and only the centres and the sums travel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.sizeof import sizeof
from scipy import sparse

from .._core import bindings
from .._data import Array, Data
from .._faults import explain
from .._forms import in_native_order
from .._metric import NO_DIRECTION
from .._parameters import Settings
from .blocks import Blocks, Lazy, Place, uses_cluster

TABLE_BYTES = 32  # that a stepper holds for each centre and column


class Totals(NamedTuple):
    sums: Any  # of each cluster's rows; sparse on their way, if the rows are
    weights: Array
    squares: float  # the core's figure for the inertia, if it was measured
    blank_weight: float


def add_totals(*parts: Totals) -> Totals:
    return Totals(*(sum(field[1:], field[0]) for field in zip(*parts, strict=True)))


class Memory:
    """A block's bounds and sums, from one step to the next. They only save time, so a copy of them is a blank one."""

    def __init__(self, size: int, algorithm: str, caps: tuple[float, float]) -> None:
        self.size, self.algorithm, self.caps = size, algorithm, caps  # the size is the block's, and about its own
        self.steppers: list[bindings.Stepper] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, (self.size, self.algorithm, self.caps)

    def __sizeof__(self) -> int:
        return self.size

    def take(self, data: Data, k: int, threads: int) -> bindings.Stepper:
        """It comes back only after a step that went well, so no two tasks can share it."""
        try:
            return self.steppers.pop()
        except IndexError:
            return bindings.Stepper(data, k, self.algorithm, self.caps[0], min(self.caps[1], self.size / 2), threads)


def open_memories(blocks: Blocks, settings: Settings) -> Sequence[Lazy] | None:
    """Only on a cluster, which holds the blocks anyway, and can spill."""
    if not uses_cluster():
        return None
    open_one = dask.delayed(lambda rows: Memory(sizeof(rows), settings.algorithm, settings.caps), name="open_memory")
    return list(dask.persist(*map(open_one, blocks.rows)))


def step_block(
    data: Data,
    place: Place,
    threads: int,
    centres: Array,
    measured: bool,
    left_out: Array,
    memory: Memory | None = None,
) -> Totals:
    left_out = left_out[(left_out >= place.first) & (left_out < place.first + data.matrix.shape[0])]
    if len(left_out):
        data = replace(data, weights=data.true_weights())
        np.put(data.scaled_weights(), left_out - int(place.first), 0)
    if memory is None or TABLE_BYTES * centres.size > memory.size:
        memory = Memory(0, "lloyd", (0, 0))
    stepper, sums, weights = memory.take(data, len(centres), threads), np.empty(centres.shape), np.empty(len(centres))
    try:
        squares = stepper.step(in_native_order(centres), sums, weights, measured)
    except bindings.BadValues as error:
        raise explain(error, data, centres, "init") from None
    memory.steppers.append(stepper)
    return Totals(sparse.csr_array(sums) if sparse.issparse(data.matrix) else sums, weights, squares, data.blank_weight)


def take_step(
    blocks: Blocks,
    centres: Array,
    *,
    measured: bool = False,
    left_out: Sequence[int] = (),
    memories: Sequence[Lazy] | None = None,
) -> Totals:
    """With `memories`, no row may be left out."""
    rows = np.array(left_out, np.intp)
    totals: Totals = blocks.reduce(step_block, add_totals, centres, measured, rows, own=memories).compute()
    if not totals.weights.any():
        raise ValueError(NO_DIRECTION)
    return totals._replace(sums=totals.sums.toarray() if sparse.issparse(totals.sums) else totals.sums)
