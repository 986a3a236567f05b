"""The estimators inside scikit-learn's own tools and tests."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from oracle import bits, blobs
from sklearn import cluster, exceptions
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import kmeans_c
from kmeans_c import ISODATA, BisectingKMeans, KMeans, MiniBatchKMeans

KINDS = [KMeans, MiniBatchKMeans, BisectingKMeans]
each_kind = pytest.mark.parametrize("kind", KINDS)
X = blobs(300, 3, 4, spread=0.3)


def excused_checks(estimator):
    reason = "Repeating rows changes the random draws, as it does in scikit-learn's own k-means."
    excused = {f"check_sample_weight_equivalence_on_{storage}_data": reason for storage in ("dense", "sparse")}
    if isinstance(estimator, ISODATA):
        excused["check_clustering"] = "It takes n_clusters for a limit, where here it is the start."
    return excused


@pytest.mark.filterwarnings("ignore::kmeans_c.ConvergenceWarning")  # some checks have few distinct rows
@estimator_checks.parametrize_with_checks(
    [kind() for kind in KINDS] + [KMeans(3, metric="cosine"), MiniBatchKMeans(3, metric="cosine"), ISODATA()],
    expected_failed_checks=excused_checks,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_kind
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")  # the checks mix frames and arrays
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_of_names_and_output(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind(2))


def test_scikit_learns_own_tests_pass_on_our_classes(run_python):
    script = """
        import pytest
        modules = [f"sklearn.cluster.tests.test_{name}" for name in ("k_means", "bisect_k_means")]
        modules.append("sklearn.metrics.cluster.tests.test_unsupervised")
        options = ["-q", "-p", "sklearn_swap", "-p", "no:cacheprovider", "--pyargs"]
        print("exit code", int(pytest.main(options + modules)))
    """
    output = run_python(script, PYTHONPATH=str(Path(__file__).parent), SKLEARN_RUN_FLOAT32_TESTS="1")
    assert output.endswith("exit code 0"), output
    assert int(re.search(r"(\d+) passed", output)[1]) > 200


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"])
def test_signatures_start_with_scikit_learns(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (kmeans_c, cluster))
    assert len(ours) >= len(theirs)
    for our, their in zip(ours, theirs, strict=False):
        assert (our.name, our.kind) == (their.name, their.kind)
        assert our.default == their.default or our.name == "algorithm"


def test_the_exceptions_are_scikit_learns():
    assert kmeans_c.NotFittedError is exceptions.NotFittedError
    assert kmeans_c.ConvergenceWarning is exceptions.ConvergenceWarning


@each_kind
def test_weights_are_routed_through_a_search_over_a_pipeline(kind, tmp_path):
    weights = np.arange(300) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind(random_state=0).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__n_clusters": [2, 4]}, cv=3)
        best = search.fit(X, sample_weight=weights).best_estimator_[-1]
    assert best.n_clusters == 4
    best.save(tmp_path / "model")
    assert str(kmeans_c.load(tmp_path / "model").get_metadata_routing()) == str(best.get_metadata_routing())
    assert bits(best) == bits(clone(best).fit(StandardScaler().fit_transform(X), sample_weight=weights))


@each_kind
def test_the_choice_of_output_is_saved(kind, tmp_path):
    kind(2).set_output(transform="pandas").fit(X).save(tmp_path / "model")
    assert list(kmeans_c.load(tmp_path / "model").transform(X)) == [f"{kind.__name__.lower()}{j}" for j in range(2)]


@each_kind
def test_warnings_name_the_users_line(kind):
    frame = pd.DataFrame(X).add_prefix("x")
    model = kind(random_state=0).fit(frame)
    for call in model.predict, model.transform, model.score, make_pipeline(model).predict:
        with pytest.warns(UserWarning, match="valid feature names") as seen:
            call(X)
        assert [warning.filename for warning in seen] == [__file__]
    with pytest.warns(RuntimeWarning, match="only one init") as seen:
        kmeans_c.k_means(X, 2, init=X[:2], n_init=2)
        make_pipeline(KMeans(2, init=X[:2], n_init=2), StandardScaler()).fit(X)
    assert [warning.filename for warning in seen] == [__file__] * 2
