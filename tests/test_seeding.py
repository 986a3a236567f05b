import numpy as np
import pytest
from oracle import STORAGES, bits, blobs, squared_distances

from kmeans_c import KMeans, kmeans_plusplus


def splitmix64(state):
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def greedy_seeding(X, k, weights, trials, seed):
    uniform = splitmix64(seed)

    def draw(odds):
        return int(np.searchsorted(np.cumsum(odds), next(uniform) * odds.sum(), side="right"))

    chosen = [draw(weights)]
    closest = squared_distances(X, X[chosen])[:, 0]
    while len(chosen) < k:
        candidates = [draw(weights * closest) for _ in range(trials)]
        after = np.minimum(closest[:, None], squared_distances(X, X[candidates]))
        best = (weights @ (closest[:, None] - after)).argmax()
        chosen.append(candidates[best])
        closest = after[:, best]
    return chosen


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("columns", [2, 9, 70])
@pytest.mark.parametrize("spread", [1, 1e-6])  # the screens cannot tell candidates apart in such tight groups
@pytest.mark.parametrize(("weighted", "trials"), [(False, None), (True, None), (False, 1), (True, 19)])
def test_seeding_is_exactly_greedy_kmeans_plusplus(storage, columns, spread, weighted, trials):
    X = blobs(2500, columns, 5, spread=spread)
    weights = np.random.default_rng(0).integers(4, size=len(X)) * 0.7 if weighted else None
    expected = greedy_seeding(X, 21, np.ones(len(X)) if weights is None else weights, trials or 5, 7)
    for n_jobs in 1, 2:
        settings = {"sample_weight": weights, "random_state": 7, "n_local_trials": trials, "n_jobs": n_jobs}
        assert kmeans_plusplus(storage(X), 21, **settings)[1].tolist() == expected


def test_random_starts_are_distinct_rows():
    X = np.arange(50.0)[:, None]
    model = KMeans(50, init="random", n_init=1, max_iter=1, random_state=0).fit(X)
    assert model.inertia_ == 0
    assert model.converged_


@pytest.mark.parametrize("source", [int, np.int64, np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize("init", ["k-means++", "random", lambda X, k, random_state: random_state.permutation(X)[:k]])
def test_a_seed_fixes_the_result_and_another_changes_it(source, init):
    X = blobs(300, 2, 1)
    first, again, other = (bits(KMeans(9, init=init, random_state=source(seed)).fit(X)) for seed in (1, 1, 2))
    assert first == again != other


def test_no_seed_follows_numpys_global_state():
    X = blobs(300, 2, 1)
    np.random.seed(5)
    first, second = bits(KMeans(9).fit(X)), bits(KMeans(9).fit(X))
    np.random.seed(5)
    assert bits(KMeans(9).fit(X)) == first != second
