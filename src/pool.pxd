from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix, Rows
from kmeans_c._core.sampling cimport Urn


cdef struct Pool:
    Job* job
    const Rows* rows
    Urn* urn
    Py_ssize_t batch_size
    Py_ssize_t batches, served  # that it holds; none means that it is not in use
    char* values
    Py_ssize_t* picks
    Py_ssize_t* order  # of the picks, by their place in the data
    Py_ssize_t* starts


cdef void open_pool(Job* job, Pool* pool, const Rows* rows, Urn* urn, Py_ssize_t batch_size, Py_ssize_t most_batches,
                    double cap) noexcept nogil
cdef Matrix next_batch(Pool* pool) noexcept nogil
