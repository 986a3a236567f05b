import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import STORAGES, blobs

from kmeans_c import ISODATA, BisectingKMeans, KMeans, MiniBatchKMeans, NotFittedError, describe


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, BisectingKMeans, ISODATA])
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("offset", [0, 1.75e9])
def test_the_figures_are_those_of_numpy(kind, storage, offset):
    rng = np.random.default_rng(0)
    X, weights = blobs(500, 7, 4) * (rng.random((500, 7)) < 0.8) + offset, rng.integers(3, size=500)
    model = kind(4, random_state=0).fit(X)
    found, shifted = describe(model, storage(X), sample_weight=weights, top=3), X - offset
    repeated = np.repeat(shifted, weights, axis=0)
    for j, centre in enumerate(model.cluster_centers_):
        inside = weights * (model.labels_ == j)
        squares = ((X - centre) ** 2).sum(axis=1)
        scores = (np.average(shifted, axis=0, weights=inside) - repeated.mean(axis=0)) / repeated.std(axis=0)
        columns = np.argsort(-abs(scores))[:3]
        assert found.sizes[j] == np.count_nonzero(model.labels_ == j)
        assert found.shares[j] == pytest.approx(inside.sum() / weights.sum())
        assert found.spreads[j] == pytest.approx(np.average(squares, weights=inside) ** 0.5)
        assert found.nearest_rows[j] == np.where(inside, squares, np.inf).argmin()
        assert [feature.name for feature in found.features[j]] == [f"x{c}" for c in columns]
        assert_allclose([feature.score for feature in found.features[j]], scores[columns], atol=1e-6)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_cosine_model_names_terms_whatever_the_lengths(storage):
    counts = storage(np.array([[9, 0, 0], [800, 0, 600], [0, 1, 0], [0, 5, 0], [0, 0, 0]]))
    model = KMeans.from_centers([[1, 0, 0], [0, 1, 0]], metric="cosine")
    found = describe(model, counts, feature_names=np.array(["cat", "dog", "the"]), top=1)
    assert found.features[1][0][:4] == ("dog", 1, 1, 0.5)
    assert_allclose(found.spreads, [0.1, 0])


def test_an_empty_cluster_and_a_constant_column_set_nothing_apart():
    found = describe(KMeans.from_centers([[0, 7], [99, 7], [5, 7]]), [[0, 7], [6, 7]])
    assert [[feature.name for feature in features] for features in found.features] == [["x0"], [], ["x0"]]
    assert str(found).splitlines()[2].split() == ["1", "0", "0.0%", "-", "-"]


def test_column_names_stay_text():
    names = ["<b>größe</b>", "two\nlines", "\x1b[2J{0}"]
    frame = pytest.importorskip("pandas").DataFrame(blobs(50, 3, 2), columns=names)
    found = describe(KMeans(2).fit(frame), frame)
    assert sorted(feature.name for feature in found.features[0]) == sorted(names)
    _, row, _ = str(found).splitlines()
    assert all(text in row for text in ("<b>größe</b>", r"two\nlines", r"\x1b[2J{0}"))


def test_bad_input_is_named():
    model = KMeans.from_centers([[0, 0], [9, 9]])
    with pytest.raises(ValueError, match="one name for each of the 2 columns"):
        describe(model, [[1, 2]], feature_names={"b": 1, "a": 0})
    with pytest.raises(ValueError, match="NaN in row 0, column 1"):
        describe(model, [[1, np.nan]])
    with pytest.raises(TypeError, match="must be a kmeans_c estimator"):
        describe([[1, 2]], model)
    with pytest.raises(NotFittedError):
        describe(KMeans(), [[1, 2]])
