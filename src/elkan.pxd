from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Scratch
from kmeans_c._core.nearest cimport Search
from kmeans_c._core.rows cimport Rows
from kmeans_c._core.screen cimport Block


cdef enum Algorithm:
    LLOYD
    ELKAN
    AUTO


# Bounds on distances, in the screen's units. Centres share a lower bound in groups of adjacent slots.
cdef struct Bounds:
    const Search* search
    int group_size, groups
    bint valid
    float* upper  # for each row: to its own centre
    float* lower  # for each block, group and row: to the group's other centres, plus `travel` at the time
    float* travel  # for each group: the sum, over steps, of its centres' longest move
    float* moves  # for each centre: its last move
    double visit_share  # of the cost of screening all centres for one row, that one group takes
    Scratch rows, visits


cdef int choose_group_size(const Rows* rows, Py_ssize_t k, Algorithm algorithm, double table_bytes) noexcept nogil
cdef void open_bounds(Bounds* bounds, Search* search, int group_size) noexcept nogil
cdef void note_moves(Bounds* bounds, const double* shifts) noexcept nogil
cdef void relabel_block(const Bounds* bounds, Block* block, int32_t* labels) noexcept nogil
