"""Clusters the iris flowers and a photograph's colours, beside scikit-learn, and saves a picture."""

import time
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn import cluster
from sklearn.datasets import load_iris, load_sample_image

import kmeans_c

PICTURE = "demo.png"
COLOURS = 16


def compare(title: str, X: Any, k: int) -> kmeans_c.KMeans:
    print(f"\n{title}: {X.shape[0]:,} rows, {X.shape[1]} columns, k={k}")
    models = {"kmeans-c": kmeans_c.KMeans(k, random_state=0), "scikit-learn": cluster.KMeans(k, random_state=0)}
    for name, model in models.items():
        times = []
        for _ in range(3):
            begun = time.perf_counter()
            model.fit(X)
            times.append(time.perf_counter() - begun)
        print(f"  {name:13}{1000 * min(times):9.2f} ms   inertia {model.inertia_:.6g} after {model.n_iter_} steps")
    return models["kmeans-c"]


def main() -> None:
    kmeans_c.show_config()
    iris, photograph = load_iris(), load_sample_image("china.jpg")
    species = compare("Iris", iris.data, 3)
    palette = compare("Photograph", photograph.reshape(-1, 3).astype(np.float32), COLOURS)

    figure = Figure(figsize=(14, 3.8), layout="constrained")
    flowers, original, reduced = figure.subplots(1, 3, width_ratios=[1, 1.4, 1.4])
    flowers.scatter(*iris.data[:, 2:].T, c=[f"C{label}" for label in species.labels_], s=14)
    flowers.scatter(*species.cluster_centers_[:, 2:].T, c="black", marker="x", s=80)
    flowers.set(title="Iris, k=3", xlabel=iris.feature_names[2], ylabel=iris.feature_names[3])
    original.imshow(photograph)
    original.set_title("Photograph by danielbuechele (CC BY 2.0)")
    reduced.imshow(palette.cluster_centers_[palette.labels_].reshape(photograph.shape).round().astype(np.uint8))
    reduced.set_title(f"In {COLOURS} colours")
    original.set_axis_off()
    reduced.set_axis_off()
    figure.savefig(PICTURE)
    print(f"\nSaved {PICTURE}")


if __name__ == "__main__":
    main()
