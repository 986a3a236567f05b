from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix


# The first five arrays have an entry for each row, in order of cluster.
cdef struct Silhouette:
    const Py_ssize_t* picks
    const int32_t* labels
    const double* weights
    double* own  # gets the weighted sum of distances to the row's own cluster
    double* other  # starts at infinity, and gets the least mean distance to another
    const double* totals  # each cluster's weight


cdef Status sum_distances(Job* job, const Matrix* data, const Silhouette* silhouette) noexcept nogil
