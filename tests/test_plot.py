"""What the pictures hold."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, blobs, grid_of_groups, lloyd
from scipy import sparse

from kmeans_c import BisectingKMeans, KMeans, metrics, plot, select_k
from kmeans_c._forms import check_data
from kmeans_c._plane import find_plane

X = grid_of_groups(6, 40)
MODEL = KMeans(6, random_state=0).fit(X)


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def points(ax, layer):
    return np.asarray(ax.collections[layer].get_offsets())


def test_rows_take_the_colour_of_their_numbered_centre():
    given = pyplot.subplots()[1]
    assert plot.clusters(MODEL, X, ax=given) is given
    assert_array_equal(np.unique(points(given, 0), axis=0), np.unique(X, axis=0))
    assert_array_equal([text.get_position() for text in given.texts], MODEL.cluster_centers_)
    pairs = np.c_[MODEL.predict(points(given, 0)), given.collections[0].get_facecolors()]
    assert len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 1:], axis=0)) == 6


@pytest.mark.parametrize("storage", STORAGES)
def test_wide_rows_are_drawn_on_their_principal_components(storage):
    rows = blobs(300, 30, 3) + 1e6
    drawn = points(plot.clusters(KMeans(3).fit(rows), storage(rows)), 0)
    assert_allclose(np.linalg.norm(drawn, axis=0), np.linalg.svd(rows - rows.mean(axis=0))[1][:2], rtol=1e-6)


def test_a_cosine_models_rows_are_drawn_at_unit_length():
    rows = blobs(300, 5, 3)
    model = KMeans(3, metric="cosine").fit(rows)
    expected = points(plot.clusters(model, rows / np.linalg.norm(rows, axis=1, keepdims=True)), 0)
    for storage in [*STORAGES, sparse.csr_matrix]:
        assert_allclose(points(plot.regions(model, storage(rows * 1e200)), 0), expected, atol=1e-9)


@pytest.mark.parametrize("model", [KMeans(7), KMeans(7, metric="cosine"), BisectingKMeans(7)], ids=str)
@pytest.mark.parametrize("columns", [1, 2, 3, 12])
def test_regions_are_those_of_predict(model, columns):
    rows, places = blobs(300, columns, 5), np.random.default_rng(0).normal(0, 4, (2000, 2))
    if columns == 1 and hasattr(model, "metric"):
        model = KMeans(2, metric=model.metric)
    data, centres = model.fit(rows)._check_rows(rows)
    plane = find_plane(data, None)
    assert_array_equal(plane.predict(model, centres, places), model.predict(plane.origin + places @ plane.axes.T))
    assert len(plot.regions(model, rows).images) == 1


def test_a_sample_of_many_rows_says_so_and_keeps_small_clusters():
    rows = np.r_[blobs(200_000, 2, 1), [[99, 99], [99, 98]]]
    ax = plot.clusters(KMeans.from_centers([[0, 0], [99, 99]]), rows)
    assert ax.texts[-1].get_text() == f"{len(points(ax, 0)):,} of 200,002 rows"
    assert len(points(ax, 0)) < 21_000
    assert np.count_nonzero(points(ax, 0)[:, 0] == 99) == 2


def test_steps_show_the_textbook_iteration():
    model = KMeans(4, init=X[:4])
    panels = plot.steps(model, X, n_steps=3)
    for step, (assign, update) in enumerate(panels):
        assert_allclose(points(assign, 1), lloyd(X, X[:4], step)[0])
        assert_allclose(points(update, 1), lloyd(X, X[:4], step + 1)[0])
    assert not hasattr(model, "cluster_centers_")
    with pytest.raises(ValueError, match="has 6 panels, but axes holds 2"):
        plot.steps(model, X, axes=panels[0])


def test_the_silhouette_has_a_profile_for_each_cluster():
    ax, values = plot.silhouette(MODEL, X), metrics.silhouette_samples(X, MODEL.labels_)
    tips = [profile.get_paths()[0].vertices[:, 0].max() for profile in ax.collections]
    assert_allclose(tips, [values[MODEL.labels_ == j].max() for j in range(6)])
    assert ax.lines[0].get_xdata()[0] == pytest.approx(values.mean())
    assert "on 50 of 240 rows" in plot.silhouette(MODEL, X, sample_size=50).get_xlabel()


def test_selection_marks_the_choices():
    result = select_k(X, range(1, 9), criterion="gap", random_state=0)
    panels = plot.selection(result)
    assert [ax.get_title()[-4:] for ax in panels] == ["at 6"] * 5
    assert_array_equal(panels[2].lines[0].get_ydata(), result.calinski_harabasz)


def test_column_names_stay_text():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=[r"$\cost$ or $_^$", "two\nlines"])
    ax = plot.regions(KMeans(2).fit(frame), frame)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\cost$ or $_^$", r"two\nlines")


@pytest.mark.parametrize("rows", [np.ones((1, 5)), np.ones((9, 2)), np.zeros((9, 3))])
def test_rows_with_no_spread_are_drawn(rows):
    assert len(points(plot.regions(KMeans(1).fit(rows), rows), 0)) == len(rows)
    assert np.isfinite(find_plane(check_data(rows), None).axes).all()


def test_without_matplotlib_the_error_names_the_extra(run_python):
    with pytest.raises(AssertionError, match=r"kmeans-c\[plot\]"):
        run_python("import sys; sys.modules['matplotlib'] = sys.modules['sklearn'] = None; import kmeans_c.plot")
