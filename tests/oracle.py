"""Independent references in NumPy, and data that is hard to get right."""

import math
import warnings

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from kmeans_c import ConvergenceWarning, KMeans

STORAGES = [np.asarray, sparse.csr_array]
WIDTHS = [np.float32, np.float64]


def squared_distances(X, centres):
    X, centres = np.asarray(X, np.longdouble), np.asarray(centres, np.longdouble)
    return np.stack([((X - centre) ** 2).sum(axis=1) for centre in centres], axis=1)


def assert_nearest(X, centres, labels):
    """Each label is nearest, up to the rounding of a float64 sum."""
    distances = squared_distances(X, centres)
    chosen = distances[np.arange(len(labels)), labels]
    assert (chosen <= distances.min(axis=1) * (1 + 1e-12)).all()


def lloyd(X, start, steps, weights=None):
    """The textbook iteration in float64, with centres rounded to the data's width."""
    rows, centres = X.astype(np.float64), np.array(start, X.dtype)
    weights = np.ones(len(X)) if weights is None else weights
    for step in range(steps + 1):
        distances = np.stack([((rows - centre) ** 2).sum(axis=1) for centre in centres], axis=1)
        labels = distances.argmin(axis=1)
        if step == steps:
            return centres, labels
        own = distances.min(axis=1)
        spares = (i for i in np.argsort(-own, kind="stable") if weights[i] > 0 and own[i] > 0)
        for empty in np.setdiff1d(np.arange(len(centres)), labels[weights > 0]):
            for i in spares:
                if np.count_nonzero(labels[weights > 0] == labels[i]) > 1:
                    labels[i] = empty
                    break
        for j in np.unique(labels[weights > 0]):
            terms = rows[labels == j] * weights[labels == j, None]
            centres[j] = np.array([math.fsum(column) for column in terms.T.tolist()]) / math.fsum(weights[labels == j])


def blobs(rows, columns, groups, seed=0, spread=1.0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-4, 4, (groups, columns))
    return (centres[rng.integers(groups, size=rows)] + spread * rng.normal(size=(rows, columns))).astype(dtype)


def grid_of_groups(groups, size):
    """Round groups in a plane, which do not overlap, in random order."""
    rng, side = np.random.default_rng(0), int(np.ceil(groups**0.5))
    centres = np.c_[np.divmod(np.arange(groups), side)] * 14 + rng.uniform(-1, 1, (groups, 2))
    return rng.permutation(np.repeat(centres, size, axis=0) + rng.normal(size=(groups * size, 2)))


def close_positions():
    """float32 places in four groups, and each one's group."""
    groups = np.arange(2000) % 4
    corners = np.array([48.85, 122.35]) + 0.003 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    return np.random.default_rng(0).normal(corners[groups], 0.0003).astype(np.float32), groups


def epoch_seconds():
    groups = np.arange(3000) % 3
    return np.random.default_rng(0).normal(1.75e9 + 5 * groups, 0.3)[:, None], groups


def same_partition(labels, groups):
    return len(set(zip(labels, groups, strict=True))) == len(set(labels)) == len(set(groups))


def some_weights(seed, rows):
    if seed % 2:
        return None
    rng = np.random.default_rng(seed)
    weights = rng.choice([0, 1e-12, 0.3, 1, 1, 7, 1e8], rows)
    weights[rng.integers(rows)] = 1
    return weights


def quietly(fit, *args, **kwargs):
    """For data that may have fewer distinct rows than clusters."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fit(*args, **kwargs)


def quiet_fit(X, k, sample_weight=None, **settings):
    return quietly(KMeans(k, **settings).fit, X, sample_weight=sample_weight)


def bits(model):
    steps = (getattr(model, name, None) for name in ("n_iter_", "converged_"))
    return model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_, *steps


@st.composite
def hard_rows(draw, most_rows=300):
    """Rows with ties, duplicates, zeros, large offsets, mixed scales and outliers, in sizes around the tiles' edges."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([2, 15, 31, 32, 33, 65]) | st.integers(2, most_rows))
    columns = draw(st.integers(1, 18) | st.sampled_from([31, 32, 33, 64, 65, 130, 257, 300]))
    X = blobs(rows, columns, draw(st.integers(1, 9)), rng, draw(st.sampled_from([0, 1e-9, 1e-4, 0.02, 1, 10])))
    if draw(st.booleans()):
        X = X.round()
    if draw(st.booleans()):
        X *= 10.0 ** rng.integers(-6, 7, columns)
    X += draw(st.sampled_from([0, 0, 1e3, 1.75e9]))
    if draw(st.booleans()):
        X *= rng.random(X.shape) < 0.3
    for size in draw(st.lists(st.sampled_from([1e-25, 1e6, -1e12, 1e22]), max_size=2)):
        X[rng.integers(rows)] = size * rng.random(columns)
    dtype = draw(st.sampled_from(WIDTHS))
    scales = [1, 1, 1e-12, 1e12] if dtype == np.float32 else [1, 1, 1e-90, 1e90]
    return (X * draw(st.sampled_from(scales))).astype(dtype)
