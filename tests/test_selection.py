import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import STORAGES, bits, grid_of_groups

from kmeans_c import ConvergenceWarning, KMeans, metrics, select_k

CRITERIA = ["auto", "silhouette", "calinski_harabasz", "davies_bouldin", "elbow", "gap"]
X = grid_of_groups(6, 60)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("storage", STORAGES)
def test_each_criterion_finds_clear_groups(criterion, storage):
    result = select_k(storage(X), criterion=criterion, random_state=0)
    assert (result.best_k, result.best_model.n_clusters, result.notes) == (6, 6, [])
    assert (result.gap is not None) == (criterion == "gap")


@pytest.mark.parametrize("weights", [None, np.arange(360) % 3])
def test_the_figures_are_those_of_a_loop_by_hand(weights):
    result = select_k(X, [7, 3, 3, 5], random_state=4, sample_weight=weights, refine=None)
    assert_array_equal(result.ks, [3, 5, 7])
    for index, k in enumerate(result.ks):
        model = KMeans(k, random_state=4, refine=None).fit(X, sample_weight=weights)
        assert bits(result.models[k]) == bits(model)
        assert result.inertia[index] == model.inertia_
        for name in CRITERIA[1:4]:
            expected = getattr(metrics, f"{name}_score")(X, model.labels_, sample_weight=weights)
            assert getattr(result, name)[index] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("criterion", ["auto", "gap"])
@pytest.mark.parametrize("storage", STORAGES)
def test_the_cosine_looks_at_directions_alone(criterion, storage):
    rng = np.random.default_rng(0)
    unit = np.eye(5)[np.arange(300) % 4] + 0.05 * rng.normal(size=(300, 5))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    rows = np.r_[unit * 10 ** rng.uniform(-3, 3, (300, 1)), np.zeros((9, 5))]
    result = select_k(storage(rows), range(2, 8), metric="cosine", criterion=criterion, random_state=0)
    labels = result.best_model.labels_[:300]
    assert result.best_k == 4
    assert result.calinski_harabasz[2] == pytest.approx(metrics.calinski_harabasz_score(unit, labels))
    assert result.silhouette[2] == pytest.approx(metrics.silhouette_score(unit, labels, metric="cosine"))


def test_the_table_marks_the_choice():
    heading, *rows, _, verdict = str(select_k(X, range(5, 8), random_state=0)).splitlines()[:6]
    assert heading.split()[:5] == ["k", "inertia", "silhouette", "Calinski-Harabasz", "Davies-Bouldin"]
    assert [row.split()[0] for row in rows] == ["5", "*", "7"]
    assert verdict == "The best k is 6, by the Calinski-Harabasz criterion."


def test_the_result_says_when_to_doubt_it():
    assert "6 is at the upper edge" in str(select_k(X, range(2, 7), random_state=0))
    assert "6 is at the lower edge" in str(select_k(X, range(6, 9), random_state=0))
    assert "disagree: silhouette prefers 2" in str(select_k(np.r_[X, X[:60] + 99], range(2, 25), random_state=0))
    sampled, again = (select_k(X, sample_size=200, random_state=0) for _ in range(2))
    assert sampled.notes == ["The silhouette is from a random sample of 200 of the 360 rows."]
    assert_array_equal(sampled.silhouette, again.silhouette)
    assert_allclose(sampled.silhouette, select_k(X, random_state=0).silhouette, atol=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_auto_is_not_misled_by_one_column_or_by_few_rows(seed):
    line = 20 * (np.arange(900) % 3)[:, None] + np.random.default_rng(seed).normal(size=(900, 1))
    for rows in line, grid_of_groups(3, 2), grid_of_groups(3, 4), grid_of_groups(3, 7):
        assert select_k(rows, random_state=seed).best_k == 3


def test_only_the_gap_can_say_that_noise_has_no_clusters():
    noise = np.random.default_rng(0).normal(size=(500, 3))
    result = select_k(noise, range(1, 6), criterion="gap", random_state=0)
    assert result.best_k == 1
    assert np.isnan(result.silhouette[0])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_few_distinct_rows_are_counted(criterion):
    with pytest.warns(ConvergenceWarning):
        assert select_k(np.repeat(np.eye(4), 30, axis=0), criterion=criterion, random_state=0).best_k == 4


def test_models_keep_a_frames_names_and_a_bar_counts_the_ks(capsys):
    frame = pytest.importorskip("pandas").DataFrame(X, columns=["a", "b"])
    model = select_k(frame, range(2, 5), progress=True).best_model
    assert_array_equal(model.predict(frame), model.labels_)
    assert " 3/3 " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ks": 5}, "'ks' parameter must be the numbers of clusters"),
        ({"ks": []}, "at least one"),
        ({"ks": range(2, 10**18)}, "from 1 to the 360 rows, not 361"),
        ({"X": X * 0}, "is the same"),
        ({"ks": [1]}, "No k in ks has a Calinski-Harabasz score"),
        ({"criterion": "bic"}, "'criterion' parameter"),
        ({"sample_size": 0}, "'sample_size' parameter"),
        ({"X": np.r_[X, [[np.inf, 0]]]}, "infinity.* row 360"),
    ],
)
def test_bad_input_is_named(settings, words):
    with pytest.raises(ValueError, match=words):
        select_k(**{"X": X} | settings)
