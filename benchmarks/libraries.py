"""The same work, in each library's own terms. Each is imported only in the process that times it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

STEPS = 25


@dataclass
class Fit:
    centres: Any
    labels: Any
    predict: Callable[[Any], Any]


def from_estimator(model: Any, X: Any) -> Fit:
    model.fit(X)
    return Fit(model.cluster_centers_, model.labels_, model.predict)


def kmeans_c(X: Any, start: Any, threads: int, **settings: str) -> Fit:
    from kmeans_c import KMeans

    return from_estimator(KMeans(len(start), init=start, max_iter=STEPS, tol=0, n_jobs=threads, **settings), X)


def scikit_learn(X: Any, start: Any, threads: int, algorithm: str = "lloyd") -> Fit:
    from sklearn.cluster import KMeans

    return from_estimator(KMeans(len(start), init=start, max_iter=STEPS, tol=0, algorithm=algorithm), X)


def intel(X: Any, start: Any, threads: int) -> Fit:
    from sklearnex.cluster import KMeans

    return from_estimator(KMeans(len(start), init=start, max_iter=STEPS, tol=0, n_jobs=threads), X)


def faiss(X: Any, start: Any, threads: int) -> Fit:
    import faiss

    rows = np.asarray(X, np.float32)
    model = faiss.Kmeans(X.shape[1], len(start), niter=STEPS, max_points_per_centroid=len(X), min_points_per_centroid=1)
    model.train(rows, init_centroids=np.asarray(start, np.float32))

    def predict(X: Any) -> Any:
        return model.index.search(np.asarray(X, np.float32), 1)[1][:, 0]

    return Fit(model.centroids, predict(rows), predict)


def superkmeans(X: Any, start: Any, threads: int) -> Fit:
    """It takes no start, so its inertia is not comparable."""
    from superkmeans import SuperKMeans

    rows = np.asarray(X, np.float32)
    settings = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
    model = SuperKMeans(
        len(start), X.shape[1], iters=STEPS, max_points_per_cluster=len(X), n_threads=threads, **settings
    )
    centres = model.train(rows)
    labels = model.assign_training_points(rows, centres)
    return Fit(centres, labels, lambda X: model.assign(np.asarray(X, np.float32), centres))


def sparsekmeans(X: Any, start: Any, threads: int, algorithm: str = "LloydKmeans") -> Fit:
    import graphblas
    import sparsekmeans

    model = getattr(sparsekmeans, algorithm)(n_clusters=len(start), n_threads=threads, max_iter=STEPS, tol=0)
    model._initialize_centroids = lambda _: graphblas.io.from_scipy_sparse(sparse.csr_array(start, dtype=np.float64))
    model.fit(X)
    return Fit(model.centroids, model.predict(X), model.predict)


OURS = {
    "kmeans-c": kmeans_c,
    "kmeans-c lloyd": partial(kmeans_c, algorithm="lloyd"),
    "kmeans-c elkan": partial(kmeans_c, algorithm="elkan"),
    "kmeans-c avx2": kmeans_c,  # run.py sets KMEANS_C_SIMD for it
    "kmeans-c 1 thread": lambda X, start, threads: kmeans_c(X, start, 1),
}
PEERS = {
    "scikit-learn": scikit_learn,
    "scikit-learn elkan": partial(scikit_learn, algorithm="elkan"),
    "Intel": intel,
    "Faiss": faiss,
    "SuperKMeans": superkmeans,
    "sparsekmeans": sparsekmeans,
    "sparsekmeans elkan": partial(sparsekmeans, algorithm="ElkanKmeans"),
}
FITTERS: dict[str, Callable[..., Fit]] = OURS | PEERS
SEEDERS = {"kmeans-c": "kmeans_c", "scikit-learn": "sklearn.cluster"}
# Whole fits: the class, and its settings beyond the number of clusters and the seed.
ESTIMATORS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "kmeans-c": ("kmeans_c", "KMeans", {}),
    "kmeans-c plain": ("kmeans_c", "KMeans", {"refine": None}),
    "kmeans-c thorough": ("kmeans_c", "KMeans", {"refine": "thorough"}),
    "scikit-learn": ("sklearn.cluster", "KMeans", {}),
    "scikit-learn x10": ("sklearn.cluster", "KMeans", {"n_init": 10}),
    "Intel": ("sklearnex.cluster", "KMeans", {}),
    "bkmeans": ("bkmeans", "BKMeans", {}),
}
FAMILY: dict[str, tuple[str, dict[str, Any]]] = {
    "mini-batch": ("MiniBatchKMeans", {}),
    "biggest_inertia": ("BisectingKMeans", {}),
    "largest_cluster": ("BisectingKMeans", {"bisecting_strategy": "largest_cluster"}),
}
ESTIMATORS |= {
    f"{library} {member}": (module, *FAMILY[member]) for library, module in SEEDERS.items() for member in FAMILY
}


def accepts(library: str, X: Any) -> bool:
    if library.startswith("sparsekmeans"):
        return sparse.issparse(X)
    if library in ("Faiss", "SuperKMeans"):
        return not sparse.issparse(X) and (library == "Faiss" or X.shape[1] >= 32)
    return True
