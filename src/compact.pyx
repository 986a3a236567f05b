"""A copy of a few sparse rows without the columns that they lack, so that their centres' tables stay in the cache."""
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from kmeans_c._core.job cimport OK, Job, allocate, free_since, own
from kmeans_c._core.rows cimport Matrix, Rows, length_of, offset_of, open_rows, prefetch_row, read_columns, start_of
from kmeans_c._core.rows cimport stored_at


cdef void renumber(Job* job, Compact* compact, Py_ssize_t all_columns, int32_t* indices,
                   Py_ssize_t stored) noexcept nogil:
    """The columns keep their order."""
    cdef void* mark = job.allocations
    cdef uint8_t* seen = <uint8_t*>allocate(job, all_columns, 1)
    cdef int32_t* numbers = <int32_t*>allocate(job, all_columns, sizeof(int32_t))
    cdef int32_t* columns = compact.columns
    cdef Py_ssize_t i, used = 0
    if job.status == OK:
        for i in range(stored):
            seen[indices[i]] = True
        for i in range(all_columns):
            numbers[i], columns[used] = <int32_t>used, <int32_t>i
            used += seen[i]
        for i in range(stored):
            indices[i] = numbers[indices[i]]
    compact.rows.columns = max(used, 1)
    free_since(job, mark)


cdef void compact_columns(Job* job, Compact* compact, const Matrix* data) noexcept nogil:
    """The rows must have fewer than 2**31 values."""
    cdef Py_ssize_t i, length, stored = offset_of(data, data.count)
    cdef Rows rows
    open_rows(job, &rows, data)
    cdef int32_t* room = <int32_t*>own(rows.indices, 0)
    cdef char* values = <char*>allocate(job, stored, rows.value_size)
    cdef int32_t* indices = <int32_t*>allocate(job, stored, sizeof(int32_t))
    cdef int32_t* offsets = <int32_t*>allocate(job, data.count + 1, sizeof(int32_t))
    compact.columns = <int32_t*>allocate(job, min(stored, data.columns) + 1, sizeof(int32_t))
    compact.rows = Matrix(data.count, 0, values, data.type, True, indices, offsets, False, data.weights, stored,
                          data.cosine, NULL, NULL)
    for i in range(data.count if job.status == OK else 0):
        prefetch_row(&rows, min(i + 2, data.count - 1))
        length = length_of(data, i)
        memcpy(values + offsets[i] * rows.value_size, stored_at(&rows, start_of(data, i)), length * rows.value_size)
        memcpy(indices + offsets[i], read_columns(&rows, start_of(data, i), length, room), length * sizeof(int32_t))
        offsets[i + 1] = <int32_t>(offsets[i] + length)
    renumber(job, compact, data.columns, indices, stored)
