from kmeans_c._core.job cimport Job
from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Options
from kmeans_c._core.swaps cimport Effort


cdef enum:
    TWIN_ROWS = 8191  # too few for a subset
    SHORT_RUN = 20  # steps


cdef struct Plan:
    Py_ssize_t rounds
    Py_ssize_t subset_rows  # 0 to search on all rows
    Effort swaps  # in each round
    Py_ssize_t move_steps
    double least_move_gain  # a round of moves that promises less than this share of the inertia is the last
    bint exact
    Py_ssize_t cells  # on which the first round's swaps run, or 0
    Effort cell_swaps


cdef bint has_twin(Job* job, const Matrix* data, const Options* options) noexcept nogil
cdef Plan make_plan(const Matrix* data, const Options* options, Py_ssize_t first_steps, bint twin) noexcept nogil
