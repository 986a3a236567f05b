"""scikit-learn's base classes and exceptions where it is installed, and stand-ins where it is not."""

import inspect
import os
import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

__all__ = [
    "Clusterer",
    "ConvergenceWarning",
    "NotFittedError",
    "apply_sklearn_settings",
    "sklearn_settings",
    "wants_frames",
    "warn",
]

SPECS = filter(None, map(find_spec, ["kmeans_c", "sklearn", "joblib"]))
FOLDERS = tuple(folder + os.sep for spec in SPECS for folder in spec.submodule_search_locations or [])


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Names the user's own line, past this package and scikit-learn's wrappers and pipelines."""
    warnings.warn(message, category, skip_file_prefixes=FOLDERS)


if TYPE_CHECKING or find_spec("sklearn") is None:

    class NotFittedError(ValueError, AttributeError):
        """A model was used before it was fitted.

        Examples
        --------
        >>> from kmeans_c import KMeans, NotFittedError
        >>> try:
        ...     KMeans().predict([[0]])
        ... except NotFittedError as error:
        ...     print(error)
        This KMeans instance is not fitted yet. Call fit first.
        """

    class ConvergenceWarning(UserWarning):
        """A fit found fewer clusters than it was asked for.

        Examples
        --------
        >>> import warnings
        >>> from kmeans_c import ConvergenceWarning, KMeans
        >>> with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ...     KMeans(2).fit([[0], [0]]).inertia_
        0.0
        """

    class Clusterer:
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            """The constructor's arguments, by name.

            Examples
            --------
            >>> from kmeans_c import KMeans
            >>> KMeans(3).get_params()["n_clusters"]
            3
            """
            return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

        def set_params(self, **params: Any) -> Self:
            """Change some of the constructor's arguments.

            Examples
            --------
            >>> from kmeans_c import KMeans
            >>> KMeans().set_params(n_clusters=3)
            KMeans(n_clusters=3)
            """
            if unknown := sorted(params.keys() - self.get_params().keys()):
                raise ValueError(f"Invalid parameter {unknown[0]!r}: choose from {list(self.get_params())}.")
            vars(self).update(params)
            return self

        def __repr__(self) -> str:
            defaults = inspect.signature(type(self)).parameters
            params = {name: repr(value) for name, value in self.get_params().items()}
            changed = [f"{name}={text}" for name, text in params.items() if text != repr(defaults[name].default)]
            return f"{type(self).__name__}({', '.join(changed)})"

    def sklearn_settings(model: Any) -> dict[str, Any]:
        return dict(vars(model).get("_idle_sklearn_settings", {}))

    def apply_sklearn_settings(model: Any, settings: dict[str, Any]) -> None:
        """Only keeps them, for the next save."""
        if settings:
            model._idle_sklearn_settings = settings

    def wants_frames(model: Any) -> bool:
        return False

else:
    from sklearn import config_context, get_config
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

    def sklearn_settings(model: Any) -> dict[str, Any]:
        """What `set_output` and the `set_..._request` methods chose."""
        settings = {"output": model._sklearn_output_config} if hasattr(model, "_sklearn_output_config") else {}
        if hasattr(model, "_metadata_request"):
            routing = model.get_metadata_routing()
            requests = {name: getattr(routing, name).requests for name in ("fit", "partial_fit", "predict", "score")}
            settings["requests"] = {name: chosen for name, chosen in requests.items() if chosen}
        return settings

    def apply_sklearn_settings(model: Any, settings: dict[str, Any]) -> None:
        if "output" in settings:
            model.set_output(**settings["output"])
        with config_context(enable_metadata_routing=True):
            for name, chosen in settings.get("requests", {}).items():
                getattr(model, f"set_{name}_request")(**chosen)

    def wants_frames(model: Any) -> bool:
        return sklearn_settings(model).get("output", {}).get("transform", get_config()["transform_output"]) != "default"
