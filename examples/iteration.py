"""Shows Lloyd's iteration step by step, the regions that it ends with, and shapes that k-means cannot follow."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from kmeans_c import KMeans, plot

X, _ = make_blobs(300, random_state=1)
plot.steps(KMeans(3, init=[[-10, 4], [-5, -1], [1, 0]]), X)[0, 0].figure.savefig("steps.png", dpi=80)
plot.regions(KMeans(3, random_state=0).fit(X), X).figure.savefig("regions.png", dpi=80)

# Every boundary is straight, and lies halfway between two centres, whatever the groups' widths and shapes.
round_groups, truth = make_blobs(600, random_state=170)
failures = {
    "Unequal densities": make_blobs(600, cluster_std=[1.0, 2.5, 0.5], random_state=170),
    "Stretched groups": (round_groups @ np.array([[0.6, -0.6], [-0.4, 0.85]]), truth),
    "Two moons": make_moons(600, noise=0.05, random_state=0),
}
figure, axes = pyplot.subplots(1, 3, figsize=(13, 4), layout="constrained")
for (name, (X, truth)), ax in zip(failures.items(), axes, strict=True):
    model = KMeans(truth.max() + 1, random_state=0).fit(X)
    plot.regions(model, X, ax=ax).set_title(name)
    print(f"{name}: adjusted Rand index {adjusted_rand_score(truth, model.labels_):.2f}, where 1 is the true groups")
figure.savefig("failures.png", dpi=80)
