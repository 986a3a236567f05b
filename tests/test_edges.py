"""Sizes just around those of the vectors, tiles, panels and blocks. `make test-sanitized` makes the most of these."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, assert_nearest, bits, blobs, quietly, squared_distances
from scipy.spatial.distance import cdist

from kmeans_c import BisectingKMeans, KMeans, MiniBatchKMeans, describe, metrics


def around(*edges):
    return sorted({size for edge in edges for size in (edge - 1, edge, edge + 1)})


SHAPES = [(rows, (3, 9, 40)[rows % 3], min(rows, 5)) for rows in around(2, 8, 16, 32, 64, 128, 256, 512, 2048)]
SHAPES += [(rows, 3, 4) for rows in around(16 * 2048)]
SHAPES += [(70, columns, 5) for columns in around(2, 5, 8, 16, 24, 32, 64, 96, 128, 256, 512, 1024)]
SHAPES += [(70, columns, k) for columns in around(20) for k in (1, 2, 3, 12, 13)]
SHAPES += [(300, (2, 12, 210)[k % 3], k) for k in around(2, 4, 8, 16, 32, 64, 128)]


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("index", range(len(SHAPES)), ids=map(str, SHAPES))
@pytest.mark.filterwarnings("ignore:algorithm=.elkan. doesn.t make sense")
def test_every_entry_point_at_an_edge(index, storage):
    (rows, columns, k), rng = SHAPES[index], np.random.default_rng(index)
    X = (blobs(rows, columns, 6, index) * 9 + 100) * (rng.random((rows, columns)) < 0.7)
    X[:, 0] += 1
    X = X.astype(rng.choice(["f8", "f4", "f4", "u1", "i4"]))
    table, weights = storage(X), rng.random(rows) + 0.1 if rng.random() < 0.5 else None

    def fit(kind, **settings):
        return quietly(kind(k, random_state=0, max_iter=3, n_jobs=3, **settings).fit, table, sample_weight=weights)

    model = fit(KMeans, algorithm="lloyd", refine=None)
    assert bits(model) == bits(fit(KMeans, algorithm="elkan", refine=None)) == bits(fit(KMeans, refine=None))
    streamed = MiniBatchKMeans(k, random_state=0).partial_fit(table).partial_fit(table, sample_weight=weights)
    for other in model, streamed, fit(MiniBatchKMeans), quietly(KMeans(k, tol=0.1, random_state=0).fit, table):
        assert_nearest(X, other.cluster_centers_, other.labels_)
    for other in model, fit(BisectingKMeans), fit(KMeans, metric="cosine", init="random", n_init=1):
        assert_array_equal(other.predict(table), other.labels_)
        assert other.score(table, sample_weight=weights) == pytest.approx(-other.inertia_)
    assert [model.predict(table[i : i + 1])[0] for i in range(min(rows, 9))] == model.labels_[:9].tolist()
    assert_allclose(model.transform(table), np.sqrt(squared_distances(X, model.cluster_centers_)), rtol=1e-6)
    assert_array_equal(describe(model, table).sizes, np.bincount(model.labels_, minlength=k))
    if 3 < rows < 1000:
        labels = np.arange(rows) % 3
        wanted = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
        assert_allclose(metrics.silhouette_samples(table, labels), wanted, atol=1e-5)
