from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Job, Scratch
from kmeans_c._core.packing cimport Packed
from kmeans_c._core.rows cimport Row
from kmeans_c._core.screen cimport Block, Screen
from kmeans_c._core.tiles cimport PANEL, Ranking


cdef struct Search:
    Packed packed
    Scratch contenders


cdef struct Nearest:
    int32_t label
    double distance, runner_up  # squared


# For each row of a panel: the nearest centre other than its own.
cdef struct Rivals:
    int32_t label[PANEL]
    double distance[PANEL]  # squared
    double own_distance[PANEL]


cdef Nearest nearest_of(Job* job, const Row* row, const Centres* centres, const int32_t* among,
                        Py_ssize_t count) noexcept nogil
cdef void open_search(Search* search, const Screen* screen, Centres* centres) noexcept nogil
cdef const float* rank_panel(const Search* search, const Block* block, const int32_t* ids, Py_ssize_t count,
                             int first, int k, bint keep_scores, Ranking* ranking) noexcept nogil
cdef void find_rivals(const Search* search, const Block* block, Py_ssize_t done, const int32_t* labels,
                      Rivals* rivals) noexcept nogil
cdef void label_rows(Search* search, int32_t* labels) noexcept nogil
cdef double label_and_measure(Search* search, int32_t* labels, double* distances) noexcept nogil
cdef void label_block(const Search* search, Block* block, int32_t* labels) noexcept nogil
