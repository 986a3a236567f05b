"""A pytest plugin that puts our classes and functions in place of scikit-learn's, for its own tests."""

import pytest
import sklearn.cluster
import sklearn.metrics.cluster

import kmeans_c

NAMES = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"]
OURS = {name: getattr(kmeans_c, name) for name in NAMES}
OURS |= {name: getattr(kmeans_c.metrics, name) for name in kmeans_c.metrics.__all__}
PRIVATE = "a private helper"
EXCEPTIONS = {
    "test_relocate_empty_clusters": f"{PRIVATE}: _relocate_empty_clusters_dense and _sparse",
    "test_minibatch_update_consistency": f"{PRIVATE}: _mini_batch_step",
    "test_minibatch_reassign": f"{PRIVATE}: _mini_batch_step",
    "test_euclidean_distance": f"{PRIVATE}: _euclidean_dense_dense_wrapper",
    "test_inertia": f"{PRIVATE}: _inertia_dense and _sparse",
    "test_is_same_clustering": f"{PRIVATE}: _is_same_clustering",
    "test_sample_weight_init": f"{PRIVATE}: _init_centroids",
    "test_sample_weight_zero": f"{PRIVATE}: _init_centroids",
    "test_kmeans_init_auto_with_initial_centroids": f"{PRIVATE}: _n_init",
    "test_n_init_auto": f"{PRIVATE}: _n_init",
    "test_minibatch_kmeans_init_size": f"{PRIVATE}: _init_size",
    "test_kmeans_tol_scaled_by_mean_feature_variance": f"{PRIVATE}: _tol",
    "test_kmeans_blas_limited_in_openmp_loop": f"{PRIVATE}: its Lloyd loop, and the limit on BLAS there",
    "test_kmeans_plusplus_sparse_int64_indices": "a difference that we chose: 64-bit indices work",
    "test_silhouette_reduce": f"{PRIVATE}: _silhouette_reduce",
    "test_davies_bouldin_score": "a difference that we chose: clusters with one centre score infinity, not 0",
}

for module in sklearn.cluster, sklearn.metrics, sklearn.metrics.cluster:
    vars(module).update({name: ours for name, ours in OURS.items() if hasattr(module, name)})


def pytest_collection_modifyitems(items):
    for item in items:
        assert all(getattr(item.module, name, ours) is ours for name, ours in OURS.items())
        if item.originalname in EXCEPTIONS:
            item.add_marker(pytest.mark.skip(EXCEPTIONS[item.originalname]))
