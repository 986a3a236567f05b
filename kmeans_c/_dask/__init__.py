"""KMeans on Dask arrays. It is imported only once such an array is met."""

from .fitting import fit
from .results import predict, score, transform

__all__ = ["fit", "predict", "score", "transform"]
