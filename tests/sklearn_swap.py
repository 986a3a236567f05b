"""A pytest plugin that puts our classes and functions in place of scikit-learn's, for its own tests."""

import pytest
import sklearn.cluster

import kmeans_c

NAMES = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"]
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
}

for name in NAMES:
    setattr(sklearn.cluster, name, getattr(kmeans_c, name))


def pytest_collection_modifyitems(items):
    for item in items:
        assert all(getattr(item.module, name, ours) is ours for name in NAMES for ours in [getattr(kmeans_c, name)])
        if item.originalname in EXCEPTIONS:
            item.add_marker(pytest.mark.skip(EXCEPTIONS[item.originalname]))
