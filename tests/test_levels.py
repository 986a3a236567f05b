"""The other tests run on the fastest vector level. These repeat the arithmetic ones on the rest."""

from pathlib import Path

import pytest

from kmeans_c._core.bindings import simd_level, supported_levels

TESTS = [
    *(f"test_{name}.py" for name in ("promises", "lloyd", "numbers", "seeding", "cosine", "sparse_rows")),
    "test_metrics.py::test_silhouettes_of_hard_rows",
    "test_refine.py::test_more_refinement_never_ends_higher",
    "test_errors.py::test_one_value_that_is_not_finite_is_found_on_every_path",
    "test_errors.py::test_one_bad_weight_is_found_in_any_place",
    "test_hard_inputs.py::test_small_gaps_at_large_offsets_give_exact_labels_and_distances",
]
FILES = [str(Path(__file__).with_name(name)) for name in TESTS]


@pytest.mark.parametrize("level", [level for level in supported_levels() if level != simd_level])
def test_the_arithmetic_is_right_on_each_level(level, run_python):
    script = f"""
        import kmeans_c, pytest
        kmeans_c.show_config()
        print("exit code", int(pytest.main(["-qx", "-p", "no:cacheprovider", *{FILES}])))
    """
    output = run_python(script, KMEANS_C_SIMD=level)
    assert f"SIMD level: {level} " in output
    assert output.endswith("exit code 0"), output


def test_levels_give_the_same_bits(run_python):
    script = """
        import hashlib, sys
        sys.modules["sklearn"] = None
        import numpy as np
        from kmeans_c import KMeans
        from scipy.sparse import csr_array
        for columns in 3, 8, 13, 45, 150:
            X = np.random.default_rng(0).normal(size=(1000, columns)).clip(0)
            for rows in X, X.astype("f4"), csr_array(X):
                for metric in "euclidean", "cosine":
                    model = KMeans(12, random_state=0, metric=metric).fit(rows)
                    print(model.inertia_, hashlib.sha256(model.cluster_centers_).hexdigest())
    """
    assert len({run_python(script, KMEANS_C_SIMD=level) for level in supported_levels()}) == 1


def test_an_unknown_level_is_refused(run_python):
    with pytest.raises(AssertionError, match="KMEANS_C_SIMD is 'mmx', which this CPU cannot run"):
        run_python("import kmeans_c", KMEANS_C_SIMD="mmx")
