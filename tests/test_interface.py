"""The estimator and the functions, beside scikit-learn's."""

import pickle
import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, bits, blobs, squared_distances
from sklearn import cluster, datasets

from kmeans_c import KMeans, k_means, kmeans_plusplus

IRIS = datasets.load_iris().data
ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("settings", [{}, {"tol": 0}, {"tol": 0.05}, {"max_iter": 3}])
def test_a_given_start_gives_scikit_learns_result(storage, settings):
    X = blobs(3000, 10, 6, spread=3)
    ours, theirs = (model(9, init=X[:9], **settings).fit(storage(X)) for model in (KMeans, cluster.KMeans))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.labels_.dtype == theirs.labels_.dtype
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=1e-9)
    assert_allclose(ours.transform(storage(X)), theirs.transform(storage(X)), rtol=1e-9)
    assert ours.score(storage(X[:99])) == pytest.approx(theirs.score(storage(X[:99])))


def test_restarts_find_the_published_iris_optimum():
    assert KMeans(3, n_init=20, random_state=0).fit(IRIS).inertia_ == pytest.approx(78.851441, abs=1e-6)


def test_shortcuts_agree_with_fit():
    weights, settings = np.arange(150), {"random_state": 1, "n_init": 2, "max_iter": 2}
    model = KMeans(4, **settings).fit(IRIS, sample_weight=weights)
    assert_array_equal(KMeans(4, **settings).fit_predict(IRIS, sample_weight=weights), model.labels_)
    assert_array_equal(KMeans(4, **settings).fit_transform(IRIS, sample_weight=weights), model.transform(IRIS))
    centres, labels, inertia, steps = k_means(IRIS, 4, sample_weight=weights, return_n_iter=True, **settings)
    assert (centres.tobytes(), labels.tobytes(), inertia, steps) == bits(model)[:4]


def test_the_default_start_is_that_of_kmeans_plusplus():
    start, _ = kmeans_plusplus(IRIS, 6, random_state=4)
    assert bits(KMeans(6, random_state=4, refine=None).fit(IRIS)) == bits(KMeans(6, init=start).fit(IRIS))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("rows", [1, 150])
def test_predict_reads_the_centres_as_they_are_now(storage, rows):
    model = KMeans(3, random_state=0).fit(IRIS)
    model.predict(storage(IRIS))
    model.cluster_centers_[:] = IRIS[[120, 70, 20]] + 0.001
    labels, distances = model.predict(storage(IRIS[:rows]), return_distance=True)
    expected = squared_distances(IRIS[:rows], model.cluster_centers_)
    assert_array_equal(labels, expected.argmin(axis=1))
    assert_allclose(distances, np.sqrt(expected.min(axis=1)), rtol=1e-12)


def test_pickle_and_joblib_restore_a_model(tmp_path):
    model = KMeans(3, random_state=0, n_jobs=2).fit(IRIS)
    joblib.dump(model, tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r"):
        assert bits(copy) == bits(model)
        assert copy.get_params() == model.get_params()
        assert_array_equal(copy.predict(IRIS), model.labels_)


@pytest.mark.parametrize(("tol", "ending"), [(0, "strict convergence"), (0.5, "center shift .* within tolerance")])
def test_verbose_prints_each_step(tol, ending, capsys):
    model = KMeans(3, init=IRIS[:3], tol=tol, verbose=1).fit(IRIS)
    first, *steps, last = capsys.readouterr().out.splitlines()
    assert first == "Initialization complete"
    assert len(steps) == model.n_iter_
    inertia = float(re.fullmatch(r"Iteration 0, inertia (.*)\.", steps[0])[1])
    assert inertia == pytest.approx(squared_distances(IRIS, IRIS[:3]).min(axis=1).sum())
    assert re.match(f"Converged at iteration {model.n_iter_ - 1}: {ending}", last)


def test_settings_that_make_no_sense_warn():
    with pytest.warns(RuntimeWarning, match="performing only one init"):
        KMeans(3, init=IRIS[:3], n_init=5).fit(IRIS)
    with pytest.warns(RuntimeWarning, match="single cluster"):
        KMeans(1, algorithm="elkan").fit(IRIS)


def test_everything_works_without_scikit_learn(run_python):
    script = """
        import pickle, sys
        sys.modules["sklearn"] = None
        from kmeans_c import KMeans, NotFittedError
        model = KMeans(random_state=0).set_params(n_clusters=2)
        try:
            model.predict([[0]])
        except NotFittedError:
            print(model, pickle.loads(pickle.dumps(model.fit([[0], [2], [9]]))).inertia_)
    """
    assert run_python(script) == "KMeans(n_clusters=2, random_state=0) 2.0"


def test_importing_the_unbuilt_folder_says_what_to_do(run_python):
    with pytest.raises(AssertionError, match="a source folder without the compiled core"):
        run_python("import kmeans_c", PYTHONPATH=str(ROOT))
