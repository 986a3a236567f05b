"""Shows that the top silhouette need not be the useful answer."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs

from kmeans_c import plot, select_k

X, _ = make_blobs(500, centers=4, random_state=1)
result = select_k(X, range(2, 9), random_state=0)
print(result)
plot.selection(result)[0].figure.savefig("selection.png", dpi=80)

# k=2 scores well because one group lies far off. Its other cluster is three groups in one, three times as large.
# With k=4 the clusters are alike in size, and each has many rows above the mean.
figure, axes = pyplot.subplots(2, 3, figsize=(12, 7), layout="constrained")
for k, (above, below) in zip((2, 3, 4), axes.T, strict=True):
    model = result.models[k]
    plot.silhouette(model, X, ax=above).set_title(f"k={k}")
    plot.clusters(model, X, ax=below)
    print(f"k={k}: silhouette {result.silhouette[k - 2]:.4f}, sizes {sorted(np.bincount(model.labels_).tolist())}")
figure.savefig("silhouette.png", dpi=80)
