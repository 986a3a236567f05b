"""Checks the indices of a compressed sparse matrix, before anything trusts them."""
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free

from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.tiles cimport pieces

ctypedef fused Index:
    int32_t
    int64_t


cdef Py_ssize_t count_descents(const Index* indices, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t piece, i, total = 0
    cdef Index descents
    # Counting in the indices' own width lets the compiler use vectors.
    for piece in range(pieces(count, 1 << 20)):
        descents = 0
        for i in range(max(1, piece << 20), min(count, (piece + 1) << 20)):
            descents += indices[i] <= indices[i - 1]
        total += descents
    return total


cdef Order inspect_unsorted(const Matrix* data, const Index* offsets, const Index* indices) noexcept nogil:
    cdef Index* last_seen = <Index*>calloc(data.columns, sizeof(Index))  # just past each column's last value
    cdef bint repeated = last_seen == NULL
    cdef Py_ssize_t row, i
    cdef Index start
    for row in range(data.count):
        start = offsets[row]
        for i in range(start, offsets[row + 1]):
            if <size_t>indices[i] >= <size_t>data.columns:
                free(last_seen)
                return CORRUPT
            if last_seen != NULL:
                repeated |= last_seen[indices[i]] > start
                last_seen[indices[i]] = <Index>(i + 1)
    free(last_seen)
    return REPEATED if repeated else READABLE


cdef Order inspect_indices(const Matrix* data, const Index* offsets, const Index* indices,
                           Py_ssize_t stored) noexcept nogil:
    cdef Py_ssize_t row, start, end, descents = 0
    if offsets[0] != 0:
        return CORRUPT
    for row in range(data.count):
        start, end = offsets[row], offsets[row + 1]
        if not start <= end <= stored:
            return CORRUPT
        if start < end:
            if indices[start] < 0 or indices[end - 1] >= data.columns:
                return CORRUPT
            descents += start > 0 and indices[start] <= indices[start - 1]
    # If indices fall only where rows start, each row lies between its two ends.
    if descents == count_descents(indices, offsets[data.count]):
        return READABLE
    return inspect_unsorted(data, offsets, indices)


cdef Order inspect_sparse(const Matrix* data, Py_ssize_t stored) noexcept nogil:
    """Checks untrusted offsets and indices, of which `stored` may be read."""
    if data.wide_indices:
        return inspect_indices(data, <const int64_t*>data.offsets, <const int64_t*>data.indices, stored)
    return inspect_indices(data, <const int32_t*>data.offsets, <const int32_t*>data.indices, stored)
