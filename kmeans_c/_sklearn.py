"""scikit-learn's base classes and exceptions where it is installed, and stand-ins where it is not."""

import inspect
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

__all__ = ["Clusterer", "ConvergenceWarning", "NotFittedError"]

if TYPE_CHECKING or find_spec("sklearn") is None:

    class NotFittedError(ValueError, AttributeError):
        """A model was used before it was fitted."""

    class ConvergenceWarning(UserWarning):
        """A fit found fewer clusters than it was asked for."""

    class Clusterer:
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            """The constructor's arguments, by name."""
            return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

        def set_params(self, **params: Any) -> Self:
            """Change some of the constructor's arguments."""
            if unknown := sorted(params.keys() - self.get_params().keys()):
                raise ValueError(f"Invalid parameter {unknown[0]!r}: choose from {list(self.get_params())}.")
            vars(self).update(params)
            return self

        def __repr__(self) -> str:
            defaults = inspect.signature(type(self)).parameters
            params = {name: repr(value) for name, value in self.get_params().items()}
            changed = [f"{name}={text}" for name, text in params.items() if text != repr(defaults[name].default)]
            return f"{type(self).__name__}({', '.join(changed)})"

else:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
    from sklearn.exceptions import ConvergenceWarning, NotFittedError

    class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
        @property
        def _n_features_out(self) -> int:
            return len(self.cluster_centers_)

        def __sklearn_tags__(self) -> Any:
            tags = super().__sklearn_tags__()
            tags.input_tags.sparse = True
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
            return tags
