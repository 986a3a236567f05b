"""Measures how long Ctrl-C takes to end calls that it meets in the middle of one long pass."""

import os
import signal
import threading
import time
from collections.abc import Callable

import numpy as np

from kmeans_c import ISODATA, BisectingKMeans, KMeans, MiniBatchKMeans, describe, kmeans_plusplus, select_k
from kmeans_c.metrics import davies_bouldin_score, silhouette_score


def delay(call: Callable[[], object], after: float) -> float:
    threading.Timer(after, os.kill, [os.getpid(), signal.SIGINT]).start()
    begun = time.perf_counter()
    try:
        call()
    except KeyboardInterrupt:
        return time.perf_counter() - begun - after
    raise RuntimeError("The call ended before the signal came.")


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X = np.random.default_rng(0).random((200_000, 1000), np.float32)
    model = KMeans(20_000, init=X[:20_000])
    model.cluster_centers_ = X[:20_000]
    calls = {
        "fit": lambda: model.fit(X),
        "predict": lambda: model.predict(X),
        "transform": lambda: model.transform(X[:20_000]),
        "kmeans_plusplus": lambda: kmeans_plusplus(X, 20_000),
        "refinement": lambda: KMeans(300, init=X[:300], max_iter=1, refine="thorough").fit(X),
        "mini-batches": lambda: MiniBatchKMeans(2000, batch_size=100_000, init="random").fit(X),
        "partial_fit": lambda: MiniBatchKMeans(20_000, init=X[:20_000]).partial_fit(X),
        "bisecting": lambda: BisectingKMeans(20_000).fit(X),
        "ISODATA": lambda: ISODATA(2000).fit(X),
        "silhouette": lambda: silhouette_score(X, X[:, 0] > 0.5),
        "Davies-Bouldin": lambda: davies_bouldin_score(X, np.arange(len(X)) // 4),
        "describe": lambda: describe(model, X),
        "select_k": lambda: select_k(X, range(2, 500)),
    }
    for name, call in calls.items():
        print(f"{name}: at most {max(delay(call, after) for after in (0.05, 0.52, 1.27)):.2f} s")


if __name__ == "__main__":
    main()
