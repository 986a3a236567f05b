"""Times a fit to a million rows of 50 columns, saves the model, and loads it again."""

import time

from sklearn.datasets import make_blobs

import kmeans_c
from kmeans_c import plot

X, _ = make_blobs(1_000_000, n_features=50, centers=8, random_state=0)

begun = time.perf_counter()
model = kmeans_c.KMeans(8, random_state=0).fit(X)
print(f"Fitted {len(X):,} rows in {time.perf_counter() - begun:.2f} s; inertia {model.inertia_ / len(X):.1f} a row.")

model.save("million.npz")
loaded = kmeans_c.load("million.npz")
print(f"The loaded model gives {(loaded.predict(X) == model.labels_).sum():,} rows the same label.")
plot.clusters(loaded, X).figure.savefig("million.png", dpi=80)
