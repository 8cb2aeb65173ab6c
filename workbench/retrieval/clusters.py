"""k-means over the vectors of a pool's shapes, and the silhouette by which their number can be chosen."""

from typing import Any

import numpy as np

COUNTS_TRIED = (2, 3, 4, 6, 8, 10, 12, 15, 20, 25, 30, 40)
_SILHOUETTE_SAMPLE = 2_000


def find_centres(vectors: Any, weights: Any, count: int, seed: int) -> Any:
    """At most `count` centres, that of the most queries first."""
    from sklearn.cluster import KMeans

    means = KMeans(min(count, _different(vectors)), n_init=4, random_state=seed % 2**32)
    sizes = np.bincount(means.fit_predict(vectors, sample_weight=weights), weights)
    return means.cluster_centers_[np.argsort(-sizes, kind="stable")]


def distances(vectors: Any, centres: Any) -> Any:
    return np.stack([np.linalg.norm(vectors - centre, axis=-1) for centre in centres], axis=-1)


def silhouettes(vectors: Any, weights: Any, seed: int) -> dict[int, float]:
    """By number of clusters. Each shape counts once, since repeats of a point would reward ever more clusters."""
    from sklearn.metrics import silhouette_score

    return {
        count: float(
            silhouette_score(
                vectors,
                distances(vectors, find_centres(vectors, weights, count, seed)).argmin(axis=1),
                sample_size=_SILHOUETTE_SAMPLE,
                random_state=seed % 2**32,
            )
        )
        for count in COUNTS_TRIED
        if count < _different(vectors)
    }


def _different(vectors: Any) -> int:
    return len(np.unique(vectors.round(9), axis=0))
