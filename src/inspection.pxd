from kmeans_c._core.rows cimport Matrix


cdef enum Order:
    READABLE
    REPEATED  # a row may name a column twice
    CORRUPT


cdef Order inspect_sparse(const Matrix* data, Py_ssize_t stored) noexcept nogil
