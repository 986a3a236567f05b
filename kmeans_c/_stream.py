"""Learning from chunks, in whatever order they come.

Running means suit a shuffled stream. A sorted one would leave every centre in its first group, so a summary of the
stream is kept too, and when new rows look unlike the old, the centres are searched for on that.
"""

from typing import NamedTuple

import numpy as np

from ._core import bindings
from ._data import Array, Data
from ._parameters import DEFAULT_CAP, Settings
from ._reports import Reporter
from ._summary import Offer, Summary, summary_size

# New rows are judged once their error is this share of the earlier rows'. Until then they can do little harm.
JUDGED_SHARE = 0.1
SEED_STRIDE = 6364136223846793005  # odd, and unlike the step of the core's generator


class Tally(NamedTuple):
    """What some rows did when they met the centres."""

    weights: Array  # for each centre
    error: float = 0.0
    rows: int = 0

    def plus(self, other: Tally) -> Tally:
        return Tally(self.weights + other.weights, self.error + other.error, self.rows + other.rows)

    def is_unlike(self, past: Tally) -> bool:
        """Whether these rows lie farther out, or chose other centres, than chance explains."""
        weight, past_weight, noise = self.weights.sum(), past.weights.sum(), self.rows**-0.5
        if self.error / weight > (1.2 + 3 * noise) * past.error / past_weight:
            return True
        moved = abs(self.weights / weight - past.weights / past_weight).sum() / 2
        return bool(moved > 0.1 + noise * len(self.weights) ** 0.5)


class Stream(NamedTuple):
    seed: int
    masses: Array  # for each centre: the weight of the rows whose mean it is
    past: Tally
    recent: Tally
    summary: Summary = Summary()
    unchecked: int = 0  # rows since starved centres were last looked for
    drifted: bool = False
    means: Array | None = None  # for float32 centres: their float64 values, as a step can be less than a rounding

    @classmethod
    def begin(cls, seed: int, masses: Array, error: float = 0.0) -> Stream:
        return cls(seed, masses, Tally(masses, error), Tally(np.zeros(len(masses))))

    def hold(self, data: Data) -> Stream:
        """Keeps rows for which there are no centres yet."""
        return self._replace(summary=self.summary.add(data.matrix, data.true_weights()))

    def learn(
        self, data: Data, centres: Array, step: int, ratio: float, threads: int, reporter: Reporter | None
    ) -> tuple[Stream, Array]:
        """The stream and the centres after one more chunk. A reassignment `ratio` of 0 leaves only running means."""
        rows, k = data.matrix.shape[0], len(centres)
        seed, offer_seed, thinning_seed = ((self.seed + (3 * step + i) * SEED_STRIDE) % 2**64 for i in range(3))
        counted = data.counted_rows()
        due = self.unchecked + counted >= 10 * k or not self.masses.all()
        unedited = self.means is not None and np.array_equal(self.means.astype(centres.dtype), centres)
        means, masses = np.array(self.means if unedited else centres, np.float64, order="C"), self.masses / data.unit
        labels, squares = np.empty(rows, np.int32), np.empty(rows)
        # In a sorted stream, a centre starves only because its group is not the one passing by.
        starved = ratio if due and not self.drifted else 0
        bindings.learn_chunk(data, means, masses, labels, squares, starved, seed, threads, reporter)
        if centres.dtype == np.float32 and data.width != np.float32 and abs(means).max() > np.finfo(np.float32).max:
            raise bindings.BadValues
        moved, unchecked = means.astype(centres.dtype, copy=False), 0 if due else self.unchecked + counted
        stream = self._replace(masses=masses * data.unit, unchecked=unchecked, means=None if moved is means else means)
        if ratio == 0:
            return stream, moved
        metric, size = "cosine" if data.cosine else "euclidean", summary_size(*centres.shape)
        seen = self.past.plus(self.recent)
        offer = Offer(data.true_weights(), labels, squares, seen.weights, seen.error, offer_seed)
        # The centres stand for the rows of an earlier fit.
        summary = self.summary if self.summary.blocks else self.summary.add(centres, self.masses)
        summary = summary.extended(data.matrix, *offer.accept(summary.threshold, 2 * size))
        if len(summary) > 2 * size:
            summary = summary.thinned(moved, metric, thinning_seed, size, threads)
        recent = self.recent.plus(Tally(offer.masses, offer.error, counted))
        return stream._replace(summary=summary, recent=recent)._judge(moved, metric, seed, threads)

    def _judge(self, centres: Array, metric: str, seed: int, threads: int) -> tuple[Stream, Array]:
        if self.recent.error <= JUDGED_SHARE * self.past.error and self.past.weights.any():
            return self, centres
        stream = self._replace(past=self.past.plus(self.recent), recent=Tally(np.zeros(len(centres))))
        if not self.past.weights.any() or not self.recent.is_unlike(self.past):
            return stream, centres
        return stream._replace(drifted=True, summary=self.summary.merged())._search(centres, metric, seed, threads)

    def _search(self, centres: Array, metric: str, seed: int, threads: int) -> tuple[Stream, Array]:
        data = self.summary.contents(metric, threads)
        rows, k = len(self.summary), len(centres)
        found, labels = np.empty_like(centres), np.empty(rows, np.int32)
        before = bindings.assign(data, centres, None, labels, None, True, threads)
        settings = Settings(centres, 1, seed, 3, 0, "glance", "auto", (DEFAULT_CAP, DEFAULT_CAP), threads)
        after = bindings.fit(data, settings, found, labels, None)[0]
        # Centres fitted to a sample look better on it than they are, and the running means saw every row.
        if after >= before * (1 - (0.01 + 2 * k / rows if self.summary.threshold else 0)):
            return self, centres
        masses = np.bincount(labels, data.true_weights(), k)
        return self._replace(masses=masses, past=Tally(masses, after * data.unit, self.past.rows)), found
