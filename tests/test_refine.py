"""The search for better optima. test_promises.py holds it to the promises, as it is the default."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import STORAGES, WIDTHS, assert_nearest, bits, blobs, hard_rows, quiet_fit, some_weights, squared_distances
from scipy import sparse

from kmeans_c import KMeans, k_means

# Published optima for k = 2 to 10.
IRIS_OPTIMA = [152.347952, 78.851441, 57.228473, 46.446182, 39.039987, 34.298230, 29.988944, 27.786092, 25.834055]
seeds = st.integers(0, 2**32 - 1)


@pytest.fixture
def iris():
    return pytest.importorskip("sklearn.datasets").load_iris().data


def grid(side, rows, columns=2):
    """Groups on a square grid, and the inertia of that partition."""
    rng = np.random.default_rng(0)
    groups = np.arange(rows) % side**2
    X = rng.normal(0, 0.16 * (2 / columns) ** 0.5, (rows, columns))
    X[:, :2] += np.column_stack(np.divmod(groups, side))
    return X, sum(((X[groups == j] - X[groups == j].mean(axis=0)) ** 2).sum() for j in range(side**2))


def line_optimum(values, weights, k):
    """The least inertia of one column, by the plain quadratic programme on direct differences."""
    order = np.argsort(values[weights > 0])
    values, weights = (np.asarray(part[weights > 0][order], np.longdouble) for part in (values, weights))
    costs = np.full((len(values) + 1,) * 2, np.inf, np.longdouble)
    for start, end in itertools.combinations(range(len(values) + 1), 2):
        run = values[start:end] - values[start]
        costs[start, end] = weights[start:end] @ (run - np.average(run, weights=weights[start:end])) ** 2
    best = costs[0]
    for _ in range(k - 1):
        best = np.minimum(best, (best[:, None] + costs).min(axis=0))
    return float(best[-1])


@settings(max_examples=100)
@given(hard_rows(), st.sampled_from(STORAGES), st.integers(1, 30), seeds, st.sampled_from([0, 1e-4, 1]))
def test_more_refinement_never_ends_higher(X, storage, k, seed, tol):
    k, weights = min(k, len(X)), some_weights(seed, len(X))
    plain, brisk, thorough = (
        quiet_fit(storage(X), k, weights, random_state=seed, tol=tol, n_init=2, refine=refine)
        for refine in (None, "auto", "thorough")
    )
    assert thorough.inertia_ <= brisk.inertia_ <= plain.inertia_
    assert thorough.n_iter_ == brisk.n_iter_ == plain.n_iter_
    assert_nearest(X, thorough.cluster_centers_, thorough.labels_)
    assert thorough.score(storage(X), sample_weight=weights) == -thorough.inertia_


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("rows", "columns"), [(1500, 2), (1500, 40), (4000, 2), (4000, 9), (30_000, 2), (30_000, 9), (60_000, 2)]
)
@pytest.mark.parametrize("offset", [0, 1.75e9])
def test_every_group_of_a_grid_gets_a_centre(storage, rows, columns, offset):
    X, planted = grid(6, rows, columns)
    plain, refined = (
        [KMeans(36, random_state=seed, refine=refine).fit(storage(X + offset)).inertia_ for seed in range(4)]
        for refine in (None, "auto")
    )
    assert max(refined) < planted * 1.001 < max(plain) / 1.1


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("gap", [1e3, 1e9, 1e13])
def test_the_groups_of_two_grids_far_apart_each_get_a_centre(storage, gap):
    half, planted = grid(4, 800)
    X = storage(np.vstack([half, half + gap]))
    plain, refined = (
        [KMeans(32, random_state=seed, refine=refine, tol=0).fit(X).inertia_ for seed in range(6)]
        for refine in (None, "auto")
    )
    assert max(refined) < 2 * planted * 1.001 < max(plain) / 1.1


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("width", WIDTHS)
def test_cells_give_each_direction_a_centre(storage, width):
    flat, planted = grid(6, 4000)
    # Seen from far off, the grid's distances are angles, and one minus a cosine is half an angle's square.
    X = np.column_stack([flat, np.full(4000, 300)]) * np.random.default_rng(0).uniform(1, 9, (4000, 1))
    X = storage(X.astype(width))
    plain, refined = (
        [KMeans(36, metric="cosine", random_state=seed, refine=refine).fit(X).inertia_ for seed in range(4)]
        for refine in (None, "auto")
    )
    assert max(refined) < planted / 2 / 300**2 * 1.001 < max(plain) / 1.1


def test_cells_of_many_rows_give_one_fit_for_any_storage_and_speed_setting():
    X = blobs(12_000, 9, 25, spread=0.1)
    plain, model = (KMeans(10, random_state=0, refine=refine).fit(X) for refine in (None, "auto"))
    assert model.n_iter_ <= 20  # or it would get a subset
    assert model.inertia_ < plain.inertia_
    assert bits(model) == bits(KMeans(10, random_state=0, algorithm="lloyd", n_jobs=1).fit(X))
    assert np.array_equal(model.labels_, KMeans(10, random_state=0).fit_predict(sparse.csr_array(X)))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("seed", range(5))
def test_cells_of_hardly_more_distinct_rows_than_clusters(storage, seed):
    X = np.repeat([[0.0, 0], [1, 0], [50, 0], [90, 7]], [500, 1, 500, 500], axis=0)
    assert KMeans(3, random_state=seed).fit(storage(X)).inertia_ == pytest.approx(500 / 501)


def test_iris_nearly_always_gets_its_optimum(iris):
    inertias = np.array([KMeans(3, random_state=seed).fit(iris).inertia_ for seed in range(100)])
    assert (abs(inertias - IRIS_OPTIMA[1]) < 1e-6).sum() >= 95


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, 2)))
def test_a_thorough_search_finds_each_iris_optimum(k, optimum, iris):
    inertias = np.array([k_means(iris, k, random_state=seed, refine="thorough")[2] for seed in range(20)])
    assert (abs(inertias - optimum) < 1e-6).sum() >= 19


@pytest.mark.parametrize("storage", STORAGES)
def test_single_rows_move_where_lloyd_would_keep_them(storage):
    def best_single_move(model):
        sizes, distances = np.bincount(model.labels_), squared_distances(X, model.cluster_centers_)
        own = np.eye(len(sizes), dtype=bool)[model.labels_]
        saved = distances[own] * (sizes / np.maximum(sizes - 1, 1))[model.labels_]
        distances[own] = np.inf
        return (saved - distances.min(axis=1) * (sizes / (sizes + 1))[distances.argmin(axis=1)]).clip(0).sum()

    X = blobs(300, 60, 1)
    plain, refined = (KMeans(10, random_state=0, refine=refine).fit(storage(X)) for refine in (None, "auto"))
    assert best_single_move(refined) < best_single_move(plain) / 10


@pytest.mark.parametrize("rows", [700, 1500, 12_000])  # twins; cells, or twins by their zeros alone; a subset
@pytest.mark.parametrize("columns", [1, 3, 20, 210])
class TestTheSameFit:
    def data(self, rows, columns):
        rng = np.random.default_rng(1)
        return (blobs(rows, columns, 30) * (rng.random((rows, columns)) < 0.7)), rng.integers(1, 4, rows) / 3

    def fit(self, X, weights, **settings):
        model = KMeans(12, random_state=2, tol=0, **settings).fit(X, sample_weight=weights)
        assert model.inertia_ < KMeans(12, random_state=2, tol=0, refine=None).fit(X, sample_weight=weights).inertia_
        return model

    @pytest.mark.parametrize("storage", STORAGES)
    def test_for_all_speed_settings(self, rows, columns, storage):
        X, weights = self.data(rows, columns)
        choices = [("lloyd", "auto", 1), ("elkan", True, 2), ("elkan", False, 3), ("auto", "auto", 4)]
        names = "algorithm", "precompute_distances", "n_jobs"
        fits = [self.fit(storage(X), weights, **dict(zip(names, choice, strict=True))) for choice in choices]
        assert len(set(map(bits, fits))) == 1

    def test_for_each_storage_and_it_is_a_fixed_point(self, rows, columns):
        X, weights = self.data(rows, columns)
        wide = sparse.csr_array(X)
        wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
        for model in (models := [self.fit(form, weights) for form in (X, sparse.csr_array(X), wide)]):
            assert np.array_equal(model.labels_, models[0].labels_)
            means = [np.average(X[model.labels_ == j], 0, weights[model.labels_ == j]) for j in range(12)]
            np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-12)
            assert model.converged_

    def test_with_any_number_of_far_rows_of_no_weight(self, rows, columns):
        X, weights = self.data(rows, columns)
        at = np.random.default_rng(0).integers(rows, size=8 * rows // columns)
        padded = self.fit(np.insert(X, at, 1e6, axis=0), np.insert(weights, at, 0))
        np.testing.assert_allclose(padded.cluster_centers_, self.fit(X, weights).cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int64])
def test_a_subset_of_any_number_type_gives_the_fit_of_floats(dtype):
    X = (blobs(9000, 3, 30) * 10 + 100).astype(dtype)
    model = KMeans(12, random_state=0).fit(X)
    assert bits(model) == bits(KMeans(12, random_state=0).fit(X.astype(model.cluster_centers_.dtype)))
    assert model.inertia_ < KMeans(12, random_state=0, refine=None).fit(X).inertia_


def test_a_few_far_rows_among_many_keep_their_centres():
    X, planted = grid(3, 60_000)
    X = np.vstack([X, [[500, 0], [0, 700], [-900, 0]]])
    assert max(KMeans(12, random_state=seed).fit(X).inertia_ for seed in range(5)) < planted * 1.001


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    "start",
    [{"init": "random"}, {"init": lambda X, k, random_state: X[:k]}, {"init": "rows"}, {"max_iter": 2, "tol": 0}],
)
def test_only_a_thorough_search_refines_other_starts_and_unfinished_runs(columns, start):
    X = blobs(900, columns, 40, spread=0.1)
    start = {"random_state": 0, "n_init": 1} | start | ({"init": X[:15]} if start.get("init") == "rows" else {})
    plain, brisk, thorough = (KMeans(15, refine=refine, **start).fit(X) for refine in (None, "auto", "thorough"))
    assert bits(brisk) == bits(plain)
    assert thorough.inertia_ < 0.99 * plain.inertia_
    assert bits(thorough) == bits(KMeans(15, refine="thorough", **start).fit(X))


@settings(max_examples=100)
@given(st.sampled_from(STORAGES), st.integers(2, 9), seeds, st.sampled_from(["auto", "thorough"]))
def test_one_column_gets_its_optimum(storage, k, seed, refine):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(rng.choice([1, 3, 30]), rng.integers(k, 45)).round(rng.choice([0, 1, 9]))
    values += rng.choice([0, 1.75e9])
    values[: rng.integers(3)] = rng.choice([0, -1e7, 1e15])
    weights = rng.choice([[1, 1, 1, 1], [0, 0.01, 1, 70]][seed % 2], len(values))
    weights[-1] = 1
    # A thorough search must not depend on a good start.
    start = {"init": np.full((k, 1), 3.0), "max_iter": 1} if refine == "thorough" else {}
    model = quiet_fit(storage(values[:, None]), k, weights, random_state=seed, refine=refine, **start)
    assert model.inertia_ == pytest.approx(line_optimum(values, weights, k), rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("scale", [1, 2.0**-60, -(2.0**60)])
def test_a_long_column_of_even_steps_is_cut_evenly(dtype, scale):
    X = np.random.default_rng(0).permutation(np.arange(-9000, 12_000))[:, None].astype(dtype) * dtype(scale)
    model = KMeans(35, random_state=0).fit(X)
    assert np.bincount(model.labels_).tolist() == [600] * 35


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(("dtype", "edge"), [(np.float32, 3.4e38), (np.float64, 7e143)])
def test_rows_at_the_edge_of_the_range_still_fit(columns, dtype, edge):
    X = (edge * np.random.default_rng(0).choice([-1, 1], (400, columns)) * np.linspace(1, 0.7, 400)[:, None]).astype(
        dtype
    )
    for seed in range(10):
        plain, refined = (KMeans(7, random_state=seed, refine=refine).fit(X) for refine in (None, "thorough"))
        assert refined.inertia_ <= plain.inertia_
        assert_nearest(X, refined.cluster_centers_, refined.labels_)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("seed", range(6))  # the twin wins some
def test_verbose_prints_the_first_run_and_then_each_gain(capsys, seed, n_jobs):
    X = blobs(1500, 2, 1)
    model = KMeans(36, random_state=seed, verbose=1, n_jobs=n_jobs).fit(X)
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("Iteration") for line in lines) == model.n_iter_
    assert lines[-1] == f"Refined to inertia {model.inertia_}."
    assert bits(model) == bits(KMeans(36, random_state=seed).fit(X))
    assert model.score(X) == -model.inertia_
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("refine", [True, False, "none", 1, ["auto"]])
def test_other_settings_are_refused(refine):
    with pytest.raises(ValueError, match="""'refine' parameter must be "auto", "thorough" or None"""):
        KMeans(2, refine=refine).fit(blobs(9, 2, 2))


def test_a_far_row_that_passes_through_a_cluster_does_not_blind_the_search():
    X, planted = grid(4, 1000)
    X = np.vstack([X, [[1e10, 0]]])
    for seed in range(5):
        assert KMeans(17, init=X[-17:] * [1, 0], refine="thorough", random_state=seed).fit(X).inertia_ < planted * 1.001


def test_one_column_with_weights_too_uneven_for_the_programme_is_still_searched():
    values = np.r_[np.repeat(np.arange(30.0), 40) + np.random.default_rng(0).normal(0, 0.16, 1200), 1e12]
    weights = np.r_[np.ones(1200), 1e-20]
    best = KMeans(30).fit(values[:-1, None]).inertia_
    for seed in range(5):
        assert KMeans(31, random_state=seed).fit(values[:, None], sample_weight=weights).inertia_ < 1.001 * best


def test_an_inertia_next_to_nothing_is_left_alone():
    X = np.repeat([[1e-139], [-1e-139]], 5000, axis=0) * np.ones(64)
    X[-1, -1] = np.nextafter(X[-1, -1], 0)
    assert np.bincount(KMeans(2, random_state=0).fit(X).labels_).tolist() == [5000, 5000]
