"""Every public way to hand rows to the library, each as a function of the rows and their weights."""

from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from oracle import blobs

from kmeans_c import (
    ISODATA,
    BisectingKMeans,
    KMeans,
    MiniBatchKMeans,
    describe,
    k_means,
    kmeans_plusplus,
    metrics,
    select_k,
)

ESTIMATORS = {
    "KMeans": KMeans,
    "KMeans cosine": partial(KMeans, metric="cosine"),
    "MiniBatchKMeans": MiniBatchKMeans,
    "MiniBatchKMeans cosine": partial(MiniBatchKMeans, metric="cosine"),
    "BisectingKMeans": BisectingKMeans,
    "ISODATA": ISODATA,
}


def fit(make, X, weights=None, k=3, **settings):
    return make(k, random_state=0, **settings).fit(X, sample_weight=weights)


def fit_chunk(X, weights=None, k=3, **settings):
    return MiniBatchKMeans(k, random_state=0, **settings).partial_fit(X, sample_weight=weights)


def fit_by_function(X, weights=None, k=3, **settings):
    centres, labels, inertia = k_means(X, k, sample_weight=weights, random_state=0, **settings)
    model = KMeans.from_centers(centres)
    model.labels_, model.inertia_ = labels, inertia
    return model


def fit_by_search(X, weights=None, k=3, **settings):
    return select_k(
        X, [k], criterion="elbow", sample_weight=weights, sample_size=500, random_state=0, **settings
    ).models[k]


FITS = {name: partial(fit, make) for name, make in ESTIMATORS.items()}
FITS |= {"partial_fit": fit_chunk, "k_means": fit_by_function, "select_k": fit_by_search}
EUCLIDEAN_FITS = {name: call for name, call in FITS.items() if "cosine" not in name}


def shape_of(X):
    """Or some shape, for what is not a table."""
    shape = X.shape if hasattr(X, "shape") else (len(X), len(X[0]))
    return shape if len(shape) == 2 and 0 < shape[1] < 1000 else (shape[0], 2)


@cache
def fitted(name, columns, n_jobs):
    return FITS[name](blobs(200, columns, 3, seed=5), n_jobs=n_jobs)


def results_of(call, X, weights=None, n_jobs=None):
    model = call(X, weights, n_jobs=n_jobs)
    return model.cluster_centers_, model.labels_, model.inertia_


def use(name, call, X, weights=None, n_jobs=None):
    result = call(fitted(name, shape_of(X)[1], n_jobs), X, **({} if weights is None else {"sample_weight": weights}))
    return result if isinstance(result, tuple) else (result,)


def score(function, X, weights=None, n_jobs=None, **settings):
    return (function(X, np.arange(shape_of(X)[0]) % 5 % 2, sample_weight=weights, n_jobs=n_jobs, **settings),)


def seed(X, weights=None, n_jobs=None):
    return kmeans_plusplus(X, 3, sample_weight=weights, random_state=0, n_jobs=n_jobs)


def describe_clusters(model, X, **weights):
    found = describe(model, X, **weights)
    return found.sizes, found.shares, found.spreads, [[feature.score for feature in row] for row in found.features]


def draw(name, model, X, **weights):
    from matplotlib.figure import Figure

    from kmeans_c import plot

    figure = Figure()
    places = {"n_steps": 1, "axes": figure.subplots(2)} if name == "steps" else {"ax": figure.subplots()}
    getattr(plot, name)(model, X, **places, **weights)
    return figure.axes[0].dataLim.get_points()


# Each returns a tuple of arrays or numbers.
WEIGHTED_DOORS = {name: partial(results_of, call) for name, call in FITS.items()} | {"kmeans_plusplus": seed}
WEIGHTED_DOORS |= {name: partial(score, getattr(metrics, name)) for name in metrics.__all__}
WEIGHTED_DOORS |= {
    "silhouette_score sampled": partial(score, metrics.silhouette_score, sample_size=50, random_state=0),
    "silhouette_score cosine": partial(score, metrics.silhouette_score, metric="cosine"),
    "silhouette_score manhattan": partial(score, metrics.silhouette_score, metric="manhattan"),
    "silhouette_score sqeuclidean": partial(score, metrics.silhouette_score, metric="sqeuclidean"),
    "score": partial(use, "KMeans", KMeans.score),
    "score cosine": partial(use, "KMeans cosine", KMeans.score),
    "score by tree": partial(use, "BisectingKMeans", KMeans.score),
    "describe": partial(use, "KMeans", describe_clusters),
}
DOORS = {
    "predict": partial(use, "KMeans", KMeans.predict),
    "predict cosine": partial(use, "KMeans cosine", partial(KMeans.predict, return_distance=True)),
    "predict by tree": partial(use, "BisectingKMeans", KMeans.predict),
    "transform": partial(use, "KMeans", KMeans.transform),
    "transform cosine": partial(use, "KMeans cosine", KMeans.transform),
}
if find_spec("matplotlib"):
    WEIGHTED_DOORS["plot.silhouette"] = partial(use, "KMeans", partial(draw, "silhouette"))
    DOORS |= {f"plot.{name}": partial(use, "KMeans", partial(draw, name)) for name in ("clusters", "regions", "steps")}
DOORS |= WEIGHTED_DOORS
