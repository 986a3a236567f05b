"""The plane in which rows are drawn: their own two columns, or their first two principal components."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ._data import Array, Data
from ._model import CentreModel
from ._tables import printable
from ._tree import Tree

SAMPLE_VALUES = 1 << 22
POWER_STEPS = 12


def divide_rows(rows: Any, sizes: Any) -> Any:
    sizes = (sizes.toarray() if sparse.issparse(sizes) else sizes).ravel()
    return sparse.csr_array(sparse.diags(1 / np.where(sizes > 0, sizes, 1))) @ rows


def as_points(data: Data, rows: Any) -> Any:
    """In float64, and for the cosine at unit length."""
    rows = (sparse.csr_array(rows) if sparse.issparse(rows) else rows).astype(np.float64)
    if not data.cosine:
        return rows
    rows = divide_rows(rows, abs(rows).max(axis=1))  # first, or the squares could overflow
    return divide_rows(rows, np.sqrt((rows * rows).sum(axis=1)))


@dataclass
class Plane:
    data: Data
    origin: Array
    axes: Array  # two orthonormal columns; for rows of one column, the second is zeros
    titles: list[str]

    def project(self, rows: Any) -> Array:
        rows = as_points(self.data, rows)
        if sparse.issparse(rows):
            return np.asarray(rows @ self.axes - self.origin @ self.axes)
        return np.asarray((rows - self.origin) @ self.axes)

    def place(self, indices: Array) -> Array:
        """Where some of the data's rows lie."""
        parts = np.array_split(indices, 1 + len(indices) * self.data.matrix.size // self.data.matrix.shape[0] // 2**20)
        return np.concatenate([self.project(self.data.matrix[part]) for part in parts])

    def predict(self, model: CentreModel, centres: Array, points: Array) -> Array:
        """The model's labels for points of the plane, which are never written out at the data's full width."""
        # The cosine looks from zero, so it needs the direction of the plane's origin too.
        anchor = self.origin * (not self.data.cosine)
        basis = np.linalg.qr(np.c_[self.axes, self.origin - anchor])[0]

        def shrink(rows: Array) -> Array:
            """Keeps each row's distance from every point of the plane."""
            inside = (rows - anchor) @ basis
            return np.column_stack([inside, np.linalg.norm(rows - anchor - inside @ basis.T, axis=1)])

        small = copy.copy(model)
        tree = model._tree_for(centres)
        small._tree = None if tree is None else Tree(shrink(tree.pairs), tree.children)
        rows = np.c_[points @ (self.axes.T @ basis) + (self.origin - anchor) @ basis, np.zeros(len(points))]
        shrunk = shrink(centres) if small._tree is None else small._tree.leaves()
        return small._assign(Data(rows, cosine=self.data.cosine), shrunk, None, False)[0]


def principal_axes(rows: Any, mean: Array) -> tuple[Array, Array]:
    """By subspace iteration, which suits sparse rows too. Returns the axes, and their shares of the variance."""
    shift = mean if sparse.issparse(rows) else np.zeros_like(mean)
    rows = rows if sparse.issparse(rows) else rows - mean
    basis = np.random.default_rng(0).normal(size=(len(mean), min(len(mean), 8)))
    for _ in range(POWER_STEPS):
        scores = rows @ basis - shift @ basis
        basis = np.linalg.qr(rows.T @ (scores - scores.mean(axis=0)))[0]
    scores = rows @ basis - shift @ basis
    squares, turn = np.linalg.eigh(scores.T @ scores)
    axes = basis @ turn[:, :-3:-1]
    total = max((rows * rows).sum() - rows.shape[0] * (shift @ shift), squares.sum(), np.finfo(float).tiny)
    return axes * np.sign(axes[abs(axes).argmax(axis=0), [0, 1]]), squares[:-3:-1].clip(0) / total


def find_plane(data: Data, names: Any) -> Plane:
    rows, columns = data.matrix.shape
    if columns <= 2:
        titles = [printable(name) for name in (["x0", "x1"][:columns] if names is None else names)]
        return Plane(data, np.zeros(columns), np.eye(columns, 2), [*titles, ""][:2])
    count = min(rows, 20_000, max(100, SAMPLE_VALUES * rows // max(data.matrix.size, 1)))
    sample = as_points(data, data.matrix[np.sort(np.random.default_rng(0).choice(rows, count, replace=False))])
    mean = np.asarray(sample.mean(axis=0)).ravel()
    axes, shares = principal_axes(sample, mean)
    return Plane(
        data, mean, axes, [f"Component {i + 1} ({share:.1%} of the variance)" for i, share in enumerate(shares)]
    )
