"""Pictures of clusters and of the choice of k. They need Matplotlib: ``pip install "kmeans-c[plot]"``.

Each function draws on the axes that it is given, or on a new figure, and returns the axes. Rows of more than two
columns are drawn in the plane of their first two principal components, and a cosine model's at unit length. Of more
than 20,000 rows, a fixed sample is drawn, and the picture says so.
"""

import copy
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

try:
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError('kmeans_c.plot needs Matplotlib. Run: pip install "kmeans-c[plot]"') from error

from . import _silhouette
from ._data import Array, Data, Table
from ._drawing import Scene, choose_colours, draw_centres, one_axes, set_scene, several_axes
from ._fitting import Fitted, run_fit
from ._forms import check_data
from ._kmeans import KMeans
from ._labels import check_labels
from ._metric import prepare
from ._model import CentreModel, check_model
from ._parameters import DEFAULT_CAP, Settings, check_clusters, check_count, check_random_state, draw_seed
from ._plane import find_plane
from ._selection import SIGNS, TITLES, Selection
from ._starts import check_start
from ._threads import count_threads

__all__ = ["clusters", "regions", "selection", "silhouette", "steps"]

_PIXELS = 700


def _look(model: CentreModel, X: Table) -> tuple[Scene, Array, Array]:
    """The scene, the centres, and every row's label."""
    data, centres = check_model(model)._check_rows(X)
    labels = model._assign(data, centres, None, False)[0]
    return set_scene(find_plane(data, model._column_names(data)), labels), centres, labels


def _draw_clusters(ax: Axes, scene: Scene, centres: Array, labels: Array) -> Array:
    places = scene.plane.project(centres)
    colours = choose_colours(places)
    scene.draw_rows(ax, colours[labels[scene.shown]])
    draw_centres(ax, places, colours)
    scene.frame(ax)
    return colours


def clusters(model: CentreModel, X: Table, *, ax: Axes | None = None) -> Axes:
    """Draw the rows, coloured by cluster, and the centres with their numbers.

    Parameters
    ----------
    model : a fitted estimator of this package
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    ax : Axes, optional

    Examples
    --------
    >>> from kmeans_c import KMeans, plot
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> plot.clusters(KMeans(2).fit(X), X).get_xlabel()
    'x0'
    """
    view = _look(model, X)
    _draw_clusters(ax := one_axes(ax), *view)
    return ax


def regions(model: CentreModel, X: Table, *, ax: Axes | None = None) -> Axes:
    """Draw `clusters` over the regions that `predict` gives each label.

    With more than two columns, these are the regions' cut through the plane. A row lies off the plane, so it may be
    drawn in another cluster's region. The parameters are those of `clusters`.

    Examples
    --------
    >>> from kmeans_c import KMeans, plot
    >>> X = [[0, 0], [0, 2], [9, 0], [9, 2]]
    >>> len(plot.regions(KMeans(2).fit(X), X).images)
    1
    """
    scene, centres, labels = _look(model, X)
    colours = _draw_clusters(ax := one_axes(ax), scene, centres, labels)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    middles = (np.arange(_PIXELS) + 0.5) / _PIXELS
    grid = np.stack(np.meshgrid(left + middles * (right - left), bottom + middles * (top - bottom)), axis=-1)
    owners = scene.plane.predict(model, centres, grid.reshape(-1, 2)).reshape(_PIXELS, _PIXELS)
    image = 0.82 + 0.18 * colours[owners]
    image[1:][owners[1:] != owners[:-1]] = image[:, 1:][owners[:, 1:] != owners[:, :-1]] = 0.25
    ax.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect=ax.get_aspect(), zorder=0)
    return ax


def _replay(model: KMeans, data: Data, n_steps: int, threads: int) -> list[Fitted]:
    """The start and each step of the model's first run."""
    source = copy.deepcopy(check_random_state(model.random_state))
    k = check_clusters(model.n_clusters, data)
    start, _ = check_start(model.init, 1, k, data, source, 1, data.matrix.shape[0])
    settings = Settings(start, 1, draw_seed(source), 0, 0, None, "lloyd", (DEFAULT_CAP, DEFAULT_CAP), threads)
    states = [run_fit(data, k, settings)]
    for _ in range(n_steps):
        states.append(run_fit(data, k, settings._replace(start=states[-1].centres, max_iter=1)))
    return states


def steps(model: KMeans, X: Table, *, n_steps: int = 3, axes: Any = None) -> Array:
    """Draw the first steps of Lloyd's iteration: rows join their nearest centre, then each centre moves to their mean.

    Parameters
    ----------
    model : KMeans
        Its `n_clusters`, `init`, `random_state` and `metric` give the start. It need not be fitted, and is not changed.
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
    n_steps : int, default=3
    axes : 2 * n_steps Axes, optional
        In the order of the panels.

    Returns
    -------
    ndarray of Axes, of shape (n_steps, 2)
        For each step, the assignment and the update.

    Examples
    --------
    >>> from kmeans_c import KMeans, plot
    >>> plot.steps(KMeans(2), [[0, 0], [0, 2], [9, 0], [9, 2]], n_steps=1)[0, 1].get_title()
    'Step 1: update'
    """
    if not isinstance(model, KMeans):
        raise TypeError(f"The first argument must be a kmeans_c.KMeans, not {type(model).__name__}.")
    n_steps = check_count("n_steps", n_steps, 100)
    threads = count_threads(model.n_jobs)
    data = prepare(check_data(X, threads), None, model.metric, threads)
    states = _replay(model, data, n_steps, threads)
    scene = set_scene(find_plane(data, data.columns), states[-1].labels)
    colours = choose_colours(scene.plane.project(states[-1].centres))
    panels = several_axes(axes, n_steps, 2, (3.8, 3.4))
    for step, ((before, after), pair) in enumerate(zip(pairwise(states), panels, strict=True), 1):
        start, end, labels = scene.plane.project(before.centres), scene.plane.project(after.centres), before.labels
        for ax, name, places in zip(pair, ("assign", "update"), (start, end), strict=True):
            scene.draw_rows(ax, 0.3 + 0.7 * colours[labels[scene.shown]])
            draw_centres(ax, places, colours, numbered=False)
            scene.frame(ax, titled=False)
            ax.set(title=f"Step {step}: {name}", xticks=[], yticks=[])
        pair[1].plot(*np.stack([start, end]).transpose(2, 0, 1), color="black", linewidth=1)
        pair[1].scatter(*start.T, s=8, c="black", linewidths=0)
    return panels


def silhouette(
    model: CentreModel,
    X: Table,
    *,
    sample_weight: ArrayLike | None = None,
    sample_size: int | None = 10_000,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's silhouette values, sorted, and their mean over all rows.

    Parameters
    ----------
    model, X, ax
        As for `clusters`, whose colours it shares.
    sample_weight : array-like of shape (n_samples,), optional
        A row is drawn as thick as its weight.
    sample_size : int or None, default=10_000
        Of more rows than this, a fixed sample is scored.

    Examples
    --------
    >>> from kmeans_c import KMeans, plot
    >>> X = [[0], [0], [9], [9]]
    >>> plot.silhouette(KMeans(2).fit(X), X).get_xlabel()
    'Silhouette (mean 1.000)'
    """
    data, centres = check_model(model)._check_rows(X, sample_weight)
    labels, k, rows = model._assign(data, centres, None, True)[0], len(centres), data.counted_rows()
    check_labels(labels, data)
    colours, note = choose_colours(find_plane(data, None).project(centres)), ""
    if sample_size is not None and check_count("sample_size", sample_size) < rows:
        sample = _silhouette.draw_sample(data, labels, np.random.default_rng(0).permutation(len(labels)), sample_size)
        data, labels, note = data.take(sample), labels[sample], f", on {len(sample):,} of {rows:,} rows"
    values = _silhouette.by_core(data, labels, k, count_threads(model.n_jobs))
    ax, weights = one_axes(ax, np.clip(k / 6.5, 5.5, 12)), data.scaled_weights() / data.scaled_weights().sum()
    top, middles = 0.0, []
    for j in range(k):
        members = np.flatnonzero((labels == j) & (weights > 0))
        members = members[np.argsort(-values[members])]
        edges = top + np.r_[0, np.cumsum(weights[members])]
        ax.fill_betweenx(edges, 0, np.r_[values[members], 0], step="post", color=colours[j], linewidth=0)
        middles.append((top + edges[-1]) / 2)
        top = edges[-1] + max(0.02 / np.sqrt(k), 0.012 - (edges[-1] - top) if k <= 60 else 0) + 0.1 / k
    every, mean = -(-k // 60), _silhouette.average(data, values)
    ax.set_yticks(middles[::every], map(str, range(0, k, every)), size="medium" if k <= 20 else "x-small")
    ax.axvline(mean, color="black", linestyle="--", linewidth=1)
    ax.set(xlim=(min(-0.1, values[weights > 0].min() - 0.02), 1), ylim=(top, -0.01), ylabel="Cluster")
    ax.set_xlabel(f"Silhouette (mean {mean:.3f}{note})")
    return ax


def selection(result: Selection, *, axes: Any = None) -> Array:
    """Draw the curves over k. A ring marks each criterion's choice, and a line marks `best_k`.

    Parameters
    ----------
    result : Selection
        From `select_k`.
    axes : 4 Axes, optional
        For the inertia, the silhouette, Calinski-Harabasz and Davies-Bouldin; and a fifth if there is a gap statistic.

    Returns
    -------
    ndarray of Axes

    Examples
    --------
    >>> from kmeans_c import plot, select_k
    >>> plot.selection(select_k([[0], [1], [10], [11], [20], [21]], [2, 3, 4]))[0].get_title()
    'Inertia: elbow at 3'
    """
    if not isinstance(result, Selection):
        raise TypeError(f"The first argument must be a result of select_k, not {type(result).__name__}.")
    curves = {"elbow": result.inertia} | {name: getattr(result, name) for name in SIGNS}
    curves |= {} if result.gap is None else {"gap": result.gap}
    panels = several_axes(axes, len(curves), 1, (3.4, 3.2)).ravel()
    for ax, (name, curve) in zip(panels, curves.items(), strict=True):
        errors = result.gap_error if name == "gap" else None
        shown = np.where(np.isfinite(curve), curve, np.nan)
        ax.errorbar(result.ks, shown, errors, marker="o", markersize=4 if len(curve) <= 30 else 2, linewidth=1.2)
        ax.axvline(result.best_k, color="black", linestyle="--", linewidth=1)
        title = "Inertia" if name == "elbow" else TITLES[name][0].upper() + TITLES[name][1:]
        if (choice := result.choices.get(name)) is not None:
            ax.scatter(choice, shown[result.ks == choice], s=130, facecolors="none", edgecolors="C3", zorder=3)
            title += f": {'elbow' if name == 'elbow' else 'best'} at {choice}"
        ax.set_title(title, weight="bold" if name == result.criterion else "normal", size="medium")
        ax.set(
            xlabel="k", yscale="log" if name == "elbow" and curve.min() * 20 < curve.max() and curve.all() else "linear"
        )
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    return panels
