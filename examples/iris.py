"""Clusters Fisher's iris flowers, says what sets the clusters apart, and places a new flower."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_iris

from kmeans_c import KMeans, describe, plot

iris = load_iris()
X, names = iris.data, [name.removesuffix(" (cm)") for name in iris.feature_names]

figure, axes = pyplot.subplots(1, 2, figsize=(12, 3.4), layout="constrained")
for k, ax in zip((3, 2), axes, strict=True):
    model = KMeans(k, random_state=0).fit(X)
    print(f"\nk={k}, inertia {model.inertia_:.6f}")
    print(describe(model, X, feature_names=names, top=2))
    (label,) = model.predict([[6.3, 3.3, 6, 2.5]])
    species = iris.target_names[np.bincount(iris.target[model.labels_ == label]).argmax()]
    print(f"The new flower joins cluster {label}, whose commonest species is {species}.")
    plot.clusters(model, X, ax=ax).set_title(f"k={k}")
figure.savefig("iris.png", dpi=80)
