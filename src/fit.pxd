from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.elkan cimport Algorithm
from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.lloyd cimport Outcome
from kmeans_c._core.rows cimport Matrix


cdef enum Start:
    GREEDY
    RANDOM
    GIVEN


cdef struct Options:
    Py_ssize_t k, runs, max_iter
    double tol
    Start start
    const void* given  # k centres for each run, in the model's width
    bint single  # whether that width is float32
    uint64_t seed
    Algorithm algorithm
    double copy_bytes, table_bytes  # caps on the narrow copy and on the table of bounds


cdef struct Model:
    void* centres
    int32_t* labels
    Outcome outcome
    Py_ssize_t used  # clusters that have a row


cdef Status fit(Job* job, const Matrix* data, const Options* options, Model* model) noexcept nogil
cdef Status seed(Job* job, const Matrix* data, const Options* options, int trials, Py_ssize_t* chosen) noexcept nogil
