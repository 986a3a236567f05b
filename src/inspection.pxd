from libc.stdint cimport uint8_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix, Rows


cdef enum Order:
    READABLE
    REPEATED  # a row may name a column twice
    CORRUPT


cdef Order inspect_sparse(Job* job, const Matrix* data) noexcept nogil
cdef Status mark_zero_rows(Job* job, const Matrix* data, uint8_t* marks) noexcept nogil
cdef Status square_rows(Job* job, const Rows* rows, double* squares) noexcept nogil
cdef bint all_unit(Job* job, const Matrix* data, double slack) noexcept nogil
