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
    uniform, queue, last_total = splitmix64(seed), [], 0

    def draw(odds):
        return int(np.searchsorted(np.cumsum(odds), next(uniform) * odds.sum(), side="right"))

    def candidate():
        while queue:
            row, earlier = queue.pop(0)
            if next(uniform) * earlier < closest[row]:
                return row
        return draw(weights * closest)

    chosen = [draw(weights)]
    closest = squared_distances(X, X[chosen])[:, 0]
    while len(chosen) < k:
        candidates, total = [candidate() for _ in range(trials)], weights @ closest
        rounds = min(int(0.2501237 / (1 - total / last_total)), k - 1 - len(chosen)) if last_total else 0
        while X.shape[1] >= 32 and len(queue) < min(trials * rounds, 64):
            row = draw(weights * closest)
            queue.append((row, closest[row]))
        distances = squared_distances(X, X[candidates])
        leads = ((1 - 1e-4) * closest[:, None] - distances).clip(0)
        best = (weights @ leads).argmax()
        chosen.append(candidates[best])
        closest, last_total = np.where(leads[:, best] > 0, distances[:, best], closest), total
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


def test_candidates_that_are_drawn_ahead_are_fair_draws():
    # Ten pairs of close rows. Once one of a pair is a centre, an earlier draw of its partner must nearly always lapse.
    X = np.hstack([np.eye(10).repeat(2, axis=0), 0.25 * np.eye(20), np.zeros((20, 2))])
    runs = [kmeans_plusplus(X, 8, n_local_trials=1, random_state=seed)[1] for seed in range(3000)]
    chances = {0: 1.0}  # of each number of pairs that have both rows taken
    for placed in range(1, 8):
        before, chances = chances, dict.fromkeys(range(5), 0.0)
        for full, chance in before.items():
            half, empty = max(placed - 2 * full, 0), 10 - placed + full
            completes = 0.125 * half / (0.125 * half + 2.125 * 2 * empty)
            chances[full] += chance * (1 - completes)
            chances[min(full + 1, 4)] += chance * completes
    expected = 8 - sum(full * chance for full, chance in chances.items())
    assert np.mean([len(set(rows // 2)) for rows in runs]) == pytest.approx(expected, abs=0.025)  # four standard errors


@pytest.mark.parametrize("storage", STORAGES)
def test_the_room_for_scores_changes_no_seed(storage):
    X = storage(blobs(3000, 100, 1))
    settings = {"random_state": 0, "max_iter": 1, "refine": None}
    assert bits(KMeans(70, **settings).fit(X)) == bits(KMeans(70, precompute_distances=False, **settings).fit(X))


@pytest.mark.parametrize("scale", [0.1, 0.3, 0.7, 1 / 3])
def test_rows_of_no_weight_change_no_seed_among_rows_that_all_tie(scale):
    X, at = scale * np.eye(40), np.random.default_rng(0).integers(40, size=100)
    padded, weights = np.insert(X, at, 5, axis=0), np.insert(np.ones(40), at, 0)
    for seed in range(10):
        centres = kmeans_plusplus(padded, 20, sample_weight=weights, random_state=seed)[0]
        assert np.array_equal(centres, kmeans_plusplus(X, 20, random_state=seed)[0])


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
