"""What the pictures share: colours, and the marks for rows and centres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes

from ._data import Array
from ._plane import Plane

PALETTE = np.array([colormaps["tab10"](i)[:3] for i in range(10)])
MOST_POINTS = 20_000
FEWEST_OF_A_CLUSTER = 30
MOST_NUMBERED = 120


def one_axes(ax: Axes | None, height: float = 5.5) -> Axes:
    return pyplot.subplots(figsize=(7, height), layout="constrained")[1] if ax is None else ax


def several_axes(axes: Any, rows: int, columns: int, size: tuple[float, float]) -> Array:
    """In a table of this shape, which runs down each column of a new figure."""
    if axes is None:
        figure = pyplot.figure(figsize=(size[0] * rows, size[1] * columns), layout="constrained")
        return np.asarray(figure.subplots(columns, rows, squeeze=False).T)
    if np.size(axes) != rows * columns:
        raise ValueError(f"This picture has {rows * columns} panels, but axes holds {np.size(axes)}.")
    return np.reshape(axes, (rows, columns))


def choose_colours(places: Array) -> Array:
    """Each centre takes the colour whose nearest earlier use is farthest away, so that neighbours differ."""
    nearest_use, chosen = np.full((len(places), len(PALETTE)), np.inf), []
    for j, place in enumerate(places):
        chosen.append(nearest_use[j].argmax())
        np.minimum(nearest_use[:, chosen[-1]], np.hypot(*(places - place).T), out=nearest_use[:, chosen[-1]])
    return PALETTE[chosen]


@dataclass
class Scene:
    plane: Plane
    shown: Array  # the rows that are drawn, in random order so that no cluster hides another
    points: Array

    def draw_rows(self, ax: Axes, colours: Array) -> None:
        (x, y), size = self.points.T, np.clip(25_000 / len(self.shown), 1.5, 22)
        ax.scatter(x, y, s=size, c=colours, alpha=0.75, linewidths=0, rasterized=len(self.shown) > 2000)

    def frame(self, ax: Axes, *, titled: bool = True) -> None:
        if titled:
            ax.set_xlabel(self.plane.titles[0], parse_math=False, usetex=False)
            ax.set_ylabel(self.plane.titles[1], parse_math=False, usetex=False)
        width, height = np.ptp(self.points, axis=0)
        if len(self.plane.origin) == 1:
            ax.set_yticks([])
        elif width < 4 * height < 16 * width:
            ax.set_aspect("equal")
        if len(self.shown) < (rows := self.plane.data.matrix.shape[0]):
            note = f"{len(self.shown):,} of {rows:,} rows"
            ax.text(0.99, 0.01, note, transform=ax.transAxes, ha="right", va="bottom", size="small", color="0.3")


def set_scene(plane: Plane, labels: Array) -> Scene:
    """Of many rows, a fixed sample is drawn, in which no small cluster goes missing."""
    rng = np.random.default_rng(0)
    chances = np.maximum(MOST_POINTS / len(labels), FEWEST_OF_A_CLUSTER / np.bincount(labels).clip(1))
    shown = np.flatnonzero(rng.random(len(labels)) < chances[labels])
    points, order = plane.place(shown), rng.permutation(len(shown))
    if len(plane.origin) == 1:
        points[:, 1] = rng.uniform(-1, 1, len(shown))
    return Scene(plane, shown[order], points[order])


def draw_centres(ax: Axes, places: Array, colours: Array, *, numbered: bool = True) -> None:
    xs, ys = places.T
    if not numbered or len(places) > MOST_NUMBERED:
        size = np.clip(1500 / len(places), 6, 70)
        ax.scatter(xs, ys, s=size, c=colours, edgecolors="black", linewidths=size / 55, zorder=3)
        return
    font, edges = 9 if len(places) <= 20 else 7 if len(places) <= 60 else 5.5, (colours * 0.7).tolist()
    ax.scatter(xs, ys, s=(1.7 * font) ** 2, c="white", edgecolors=edges, linewidths=font / 7, zorder=3)
    for j, (x, y) in enumerate(places):
        ax.text(x, y, str(j), ha="center", va="center_baseline", size=font, color="black", zorder=4, clip_on=True)
