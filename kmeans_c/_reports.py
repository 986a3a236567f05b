"""What a fit shows while it runs: lines for `verbose`, and a bar for `progress`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

lazy from tqdm.auto import tqdm

from ._parameters import check_flag

LLOYD_LINES = {
    "seeded": "Initialization complete",
    "stepped": "Iteration {step}, inertia {inertia}.",
    "settled": "Converged at iteration {step}: strict convergence.",
    "within tolerance": "Converged at iteration {step}: center shift {value} within tolerance {other}.",
    "refined": "Refined to inertia {inertia}.",
}
BATCH_LINES = {
    "seeded": "Initialization complete",
    "batched": "Minibatch step {step}/{total}: mean batch inertia: {value}, ewa inertia: {other}",
    "reassigned": "[MiniBatchKMeans] Reassigning {value:.0f} cluster centers.",
    "within tolerance": "Converged (small centers change) at step {step}/{total}",
    "stalled": "Converged (lack of improvement in inertia) at step {step}/{total}",
}
ROUND_LINES = {"regrouped": "Round {step}: {other:.0f} clusters, inertia {inertia}."}


@dataclass
class Reporter:
    lines: dict[str, str]  # by event
    bar: Any
    total: int
    inertia_of: Callable[[float], float]  # from the core's figure

    @property
    def pause(self) -> float:
        """The least seconds between steps that are reported: each may cost a pass over the rows."""
        return 0 if self.lines else 0.1

    def tell(self, event: str, step: int, value: float, other: float) -> None:
        inertia = self.inertia_of(other if event == "batched" else value)
        if event in self.lines:
            line = self.lines[event].format(step=step, total=self.total, inertia=inertia, value=value, other=other)
            (print if self.bar is None else self.bar.write)(line)
        if event in ("stepped", "batched", "regrouped"):
            self.show(step, inertia)

    def show(self, step: int, inertia: float, *, last: bool = False) -> None:
        if self.bar is None:
            return
        if step < self.bar.n:
            self.bar.reset()
        if last:
            self.bar.total = step
        self.bar.set_postfix_str(f"inertia={inertia:.7g}", refresh=False)
        self.bar.update(step - self.bar.n)


@contextmanager
def reporting(
    model: Any, lines: dict[str, str], total: int, inertia_of: Callable[[float], float], unit: str = "step"
) -> Iterator[Reporter | None]:
    """Follows the model's `verbose` and `progress`, for a fit of at most `total` steps."""
    lines = lines if check_flag("verbose", model.verbose) else {}
    if not check_flag("progress", model.progress):
        yield Reporter(lines, None, total, inertia_of) if lines else None
        return
    with tqdm(total=total, desc=type(model).__name__, unit=unit) as bar:
        yield Reporter(lines, bar, total, inertia_of)
