"""Exact, vectorised, threaded k-means for dense and sparse data. Start with `KMeans`."""

from importlib.util import find_spec

if find_spec("kmeans_c._core.bindings") is None:
    raise ImportError(
        f"kmeans_c was imported from {__path__[0]}, a source folder without the compiled core. "
        "Run `pip install .` in the checkout, then start Python in another directory or with `python -P`."
    )

from . import metrics
from ._bisecting import BisectingKMeans
from ._config import show_config
from ._core.bindings import version as __version__
from ._describe import Description, describe
from ._functions import k_means, kmeans_plusplus
from ._isodata import ISODATA
from ._kmeans import KMeans
from ._minibatch import MiniBatchKMeans
from ._saving import load
from ._selection import Selection, select_k
from ._sklearn import ConvergenceWarning, NotFittedError

__all__ = [
    "ISODATA",
    "BisectingKMeans",
    "ConvergenceWarning",
    "Description",
    "KMeans",
    "MiniBatchKMeans",
    "NotFittedError",
    "Selection",
    "__version__",
    "describe",
    "k_means",
    "kmeans_plusplus",
    "load",
    "metrics",
    "select_k",
    "show_config",
]
