"""The three scores, against direct differences and against scikit-learn."""

import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, blobs, hard_rows, squared_distances

from kmeans_c.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_samples, silhouette_score

SCORES = [silhouette_score, calinski_harabasz_score, davies_bouldin_score]
each_score = pytest.mark.parametrize("score", SCORES)
each_storage = pytest.mark.parametrize("storage", STORAGES)


def true_silhouettes(distances, labels):
    members = labels[:, None] == np.unique(labels)
    sums, sizes = distances @ members, members.sum(axis=0)
    company = members @ sizes - 1
    own, other = sums[members] / np.maximum(company, 1), np.where(members, np.inf, sums / sizes).min(axis=1)
    greater = np.maximum(own, other)
    return np.where(company > 0, (other - own) / np.where(greater > 0, greater, 1), 0).astype(np.float64)


def true_scores(X, labels):
    X = X.astype(np.longdouble) - X[0]
    groups = [X[labels == j] for j in np.unique(labels)]
    means = np.array([group.mean(axis=0) for group in groups])
    squares = [((group - mean) ** 2).sum(axis=1) for group, mean in zip(groups, means, strict=True)]
    between = ((means - X.mean(axis=0)) ** 2).sum(axis=1) @ [len(group) for group in groups]
    spreads, gaps = np.array([np.sqrt(part).mean() for part in squares]), np.sqrt(squared_distances(means, means))
    np.fill_diagonal(gaps, np.inf)
    return [
        true_silhouettes(np.sqrt(squared_distances(X, X)), labels).mean(),
        float(between / sum(map(np.sum, squares)) * (len(X) - len(means)) / (len(means) - 1)),
        float(((spreads[:, None] + spreads) / gaps).max(axis=1).mean()),
    ]


def labelled(rows, columns, k, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(rows) % k)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(k, columns))[labels]
    return X * (rng.random(X.shape) < 0.7), labels


@settings(max_examples=80)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(2, 40), st.integers(0, 2**32 - 1))
def test_silhouettes_of_hard_rows(X, storage, k, seed):
    labels = np.random.default_rng(seed).integers(k, size=len(X))
    assume(1 < len(set(labels)) < len(X))
    expected = true_silhouettes(np.sqrt(squared_distances(X, X)), labels)
    assert_allclose(silhouette_samples(storage(X), labels), expected, atol=2e-6 if X.dtype == np.float32 else 1e-8)


@each_storage
@pytest.mark.parametrize(("rows", "columns", "k"), [(1100, 2, 3), (1025, 5, 400), (640, 9, 5), (330, 700, 2)])
def test_scores_across_bands_on_any_number_of_threads(storage, rows, columns, k):
    X, labels = labelled(rows, columns, k)
    for score, expected in zip(SCORES, true_scores(X, labels), strict=True):
        values = {score(storage(X), labels, n_jobs=n_jobs) for n_jobs in (1, 2, 5)}
        assert list(values) == [pytest.approx(expected, rel=1e-10)]


@pytest.mark.parametrize(("scale", "outlier"), [(1, 0), (1e-40, 0), (1e30, 0), (1e-10, 1e15), (1e-20, 1e30)])
def test_long_float32_rows_of_any_size(scale, outlier):
    X, labels = labelled(600, 333, 4)
    X = np.float32(X * scale)
    X[0], labels[0] = outlier, 9
    expected = true_silhouettes(np.sqrt(squared_distances(X, X)), labels)
    assert_allclose(silhouette_samples(X, labels), expected, atol=2e-7)


@each_storage
def test_epoch_seconds_and_close_positions(storage):
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    seconds = 1.75e9 + 5 * labels[:, None] + 0.3 * rng.normal(size=(300, 1))
    positions = np.float32([48.85, 122.35] + 0.003 * labels[:, None] + 0.0003 * rng.normal(size=(300, 2)))
    for X in seconds, positions:
        assert_allclose([score(storage(X), labels) for score in SCORES], true_scores(X, labels), rtol=1e-6)


@each_storage
def test_the_cosine_counts_a_row_of_zeros_as_unlike_all_others(storage):
    X, labels = labelled(700, 4, 3)
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    assert not lengths.all()
    unit = X / np.where(lengths > 0, lengths, 1)
    distances = (1 - unit @ unit.T) * (1 - np.eye(700))
    scaled = X * 10.0 ** np.random.default_rng(0).integers(-200, 200, (700, 1))
    found = silhouette_samples(storage(scaled), labels, metric="cosine")
    assert_allclose(found, true_silhouettes(distances, labels), atol=1e-12)


@each_storage
@pytest.mark.parametrize(
    ("metric", "options"),
    [("manhattan", {}), ("minkowski", {"p": 3}), ("seuclidean", {}), ("mahalanobis", {}), ("precomputed", {})],
)
def test_other_metrics_in_blocks(storage, metric, options, monkeypatch):
    from scipy.spatial.distance import pdist, squareform

    monkeypatch.setattr("kmeans_c._distances.BLOCK_VALUES", 200)
    X, labels = labelled(130, 4, 5)
    name = {"manhattan": "cityblock", "precomputed": "chebyshev"}.get(metric, metric)
    distances = squareform(pdist(X, name, **options))
    found = silhouette_samples(storage(distances if metric == "precomputed" else X), labels, metric=metric, **options)
    assert_allclose(found, true_silhouettes(distances, labels), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [{}, {"sample_size": 90, "random_state": 3}, {"metric": "cosine"}, {"squared": True}, {"metric": "haversine"}],
)
def test_values_are_scikit_learns(settings):
    metrics = pytest.importorskip("sklearn.metrics")
    X, labels = labelled(300, 2 if settings.get("metric") == "haversine" else 6, 4)
    for score in SCORES[:1] if settings else SCORES:
        assert score(X, labels, **settings) == pytest.approx(getattr(metrics, score.__name__)(X, labels, **settings))


@each_score
@each_storage
def test_whole_weights_repeat_rows_and_no_weight_drops_them(score, storage):
    X, labels = labelled(600, 3, 6)
    weights = np.random.default_rng(0).integers(4, size=600) * (labels != 2)
    X[weights == 0] = 1e12
    expected = score(np.repeat(X, weights, axis=0), np.repeat(labels, weights))
    assert score(storage(X), labels, sample_weight=weights) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("metric", ["cosine", "mahalanobis", "seuclidean", "manhattan", "correlation"])
@each_storage
def test_weights_work_so_for_every_metric(metric, storage):
    X, labels = labelled(60, 9, 3)
    weights = np.arange(60) % 4
    X[0], X[4], X[3] = 0, 1e6 * X[4], X[3] * (metric == "correlation")
    expected = silhouette_score(np.repeat(X, weights, axis=0), np.repeat(labels, weights), metric=metric)
    assert silhouette_score(storage(X), labels, metric=metric, sample_weight=weights) == pytest.approx(expected)


def test_parallel_rows_have_no_silhouette_and_a_misspelt_parameter_is_named():
    X, labels = [[1.0], [2], [49], [98]], [0, 0, 1, 1]
    assert not silhouette_samples(X, labels, metric="cosine").any()
    with pytest.raises(TypeError, match="'sample_weights' is not a parameter"):
        silhouette_score(X, labels, sample_weights=[1, 1, 1, 1])


@each_score
@pytest.mark.parametrize("weight", [1e-200, 1 / 90, 1])
def test_equal_weights_up_to_one_change_nothing(score, weight):
    X, labels = labelled(90, 3, 4)
    assert score(X, labels, sample_weight=weight) == pytest.approx(score(X, labels), rel=1e-12)


@each_storage
def test_identical_rows_rank_the_right_way(storage):
    X, labels = storage(np.repeat([[0.1, 1.75e9], [0.7, 0], [0.7, 0]], 7, axis=0)), np.arange(21) // 7
    assert [score(X, labels.clip(0, 1)) for score in SCORES] == [1, np.inf, 0]
    assert davies_bouldin_score(X, labels) == np.inf
    assert [score(X[7:], labels[7:]) for score in SCORES] == [0, 1, np.inf]


def test_a_sample_that_misses_the_tiny_cluster_has_a_value():
    X, labels = np.r_[blobs(2000, 2, 1), [[99, 99]]], np.arange(2001) // 2000
    assert all(0.8 < silhouette_score(X, labels, sample_size=20, random_state=seed) < 1 for seed in range(5))


@each_score
def test_labels_and_rows_as_users_hold_them(score):
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    X, labels = labelled(60, 3, 3)
    X, words = (X * 9 + 99).astype(np.uint8), np.array(["b", "1", "nan"])[labels]
    expected = pytest.approx(score(X.astype(np.float64), labels), rel=1e-12)
    series = pandas.Series(words, index=np.arange(60)[::-1], dtype="category"), polars.Series(words)
    mixed = [[1, "1", 2.5][label] for label in labels]
    for form in labels - 1, labels * 10**15, labels / 2, labels[:, None], words, words.tolist(), mixed, *series:
        assert score(X, form) == expected
    for form in np.asfortranarray(X), X.tolist(), pandas.DataFrame(X).astype("Int64"), polars.DataFrame(X):
        assert score(form, labels) == expected


@each_score
@each_storage
def test_bad_input_is_named(score, storage):
    X, labels = labelled(50, 3, 3)
    for rows, given_labels, words in [
        (np.where(np.arange(50)[:, None] == 7, np.nan, X), labels, "NaN in row 7"),
        (X * 1e200, labels, "rescale"),
        (X * 1e-200, labels, "rescale"),
        (X, labels[1:], "one label for each row"),
        (X, labels * 0, "Number of labels is 1"),
        (X, np.arange(50), "Number of labels is 50"),
        (X, [*"ab" * 24, "a", None], "missing value.* row 49"),
        (X, np.where(np.arange(50) == 3, np.nan, labels), "missing value.* row 3"),
    ]:
        with pytest.raises(ValueError, match=words):
            score(storage(rows), given_labels)


@pytest.mark.parametrize(
    ("table", "words"), [(np.ones((4, 3)), "square"), (np.ones((4, 4)), "diagonal"), (np.eye(4) - 1, "Negative")]
)
def test_a_bad_table_of_distances_is_named(table, words):
    with pytest.raises(ValueError, match=words):
        silhouette_score(table, [0, 0, 1, 1], metric="precomputed")


def test_silhouettes_keep_the_rows_order_and_width():
    found = silhouette_samples(np.float32([[5], [0], [1]]), [0, 1, 1])
    assert_array_equal(found, np.float32([0, 0.8, 0.75]), strict=True)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own interfaces")
def test_the_silhouette_needs_no_table_of_all_distances(run_python):
    script = """
        import resource
        import numpy as np, scipy.spatial
        from kmeans_c.metrics import silhouette_score
        X = np.random.default_rng(0).random((8000, 2))
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**26, -1))
        for metric in "euclidean", "cosine", "manhattan":
            print(silhouette_score(X, X[:, 0] > X[:, 1], metric=metric, n_jobs=1) > 0.2)
    """
    assert run_python(script).split() == ["True"] * 3
