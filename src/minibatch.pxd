from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Model, Options


cdef struct Batching:
    Py_ssize_t batch_size, init_size  # at most the rows of positive weight
    Py_ssize_t most_steps
    Py_ssize_t patience  # steps without a new low in the running error; negative for no limit
    double reassignment_ratio
    double pool_bytes  # for dense rows in a file: the cap on batches that are read ahead; else 0


cdef Status fit_batches(Job* job, const Matrix* data, const Options* options, const Batching* batching, Model* model,
                        double* masses) noexcept nogil
cdef Status learn_chunk(Job* job, const Matrix* data, Matrix* centres, double* masses, int32_t* labels,
                        double* squares, double reassignment_ratio, uint64_t seed) noexcept nogil
