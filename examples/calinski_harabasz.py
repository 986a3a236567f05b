"""Chooses k by the Calinski-Harabasz score, for four groups of which one is wider."""

from matplotlib import pyplot
from sklearn.datasets import make_blobs

from kmeans_c import KMeans, MiniBatchKMeans, plot
from kmeans_c.metrics import calinski_harabasz_score

centres = [[-1, -1], [0, 0], [1, 1], [2, 2]]
X, _ = make_blobs(1000, centers=centres, cluster_std=[0.4, 0.2, 0.2, 0.2], random_state=9)

for k in 2, 3, 4:
    print(f"KMeans, k={k}: {calinski_harabasz_score(X, KMeans(k, random_state=9).fit_predict(X)):.7f}")

figure, axes = pyplot.subplots(2, 2, figsize=(8, 8), layout="constrained")
for k, ax in zip((2, 3, 4, 5), axes.flat, strict=True):
    model = MiniBatchKMeans(k, batch_size=200, random_state=9).fit(X)
    score = calinski_harabasz_score(X, model.labels_)
    plot.clusters(model, X, ax=ax).set_title(f"k={k}, score {score:.0f}")
    print(f"MiniBatchKMeans, k={k}: {score:.0f}")
figure.savefig("calinski_harabasz.png", dpi=80)
