from libc.stdint cimport uint64_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix, Rows


# Draws rows in proportion to weight times odds.
cdef struct Sampler:
    const Rows* rows
    uint64_t* state  # of the random generator
    double* odds
    double* panel_sums
    double* block_sums


# Draws rows by weight alone, with replacement.
cdef struct Urn:
    uint64_t* state
    Py_ssize_t count
    double* totals  # for each row: the weight up to and with it; NULL for all ones
    double total


cdef void open_urn(Job* job, Urn* urn, const Matrix* data, uint64_t* state) noexcept nogil
cdef void draw_rows(Urn* urn, Py_ssize_t* picks, Py_ssize_t count) noexcept nogil
cdef double uniform(uint64_t* state) noexcept nogil
cdef void open_sampler(Job* job, Sampler* sampler, const Rows* rows, uint64_t* state) noexcept nogil
cdef void level_odds(Job* job, Sampler* sampler) noexcept nogil
cdef void sum_panel(Sampler* sampler, Py_ssize_t panel) noexcept nogil
cdef void sum_block(Sampler* sampler, Py_ssize_t block) noexcept nogil
cdef void sum_whole_block(Sampler* sampler, Py_ssize_t block) noexcept nogil
cdef double total_odds(const Sampler* sampler) noexcept nogil
cdef Py_ssize_t draw_row(Sampler* sampler, double total) noexcept nogil
cdef void draw_distinct(Job* job, Sampler* sampler, Py_ssize_t* chosen, Py_ssize_t done,
                        Py_ssize_t count) noexcept nogil
