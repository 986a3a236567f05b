from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.elkan cimport Algorithm
from kmeans_c._core.job cimport Job
from kmeans_c._core.lloyd cimport Iteration, Outcome
from kmeans_c._core.rows cimport Matrix, Rows
from kmeans_c._core.screen cimport Screen


cdef enum Start:
    GREEDY
    RANDOM
    GIVEN


cdef enum Refinement:
    PLAIN
    PEEK  # the fewest swaps that are of use, for a start
    GLANCE  # a few swaps, for a caller that will come back
    BRISK  # only after k-means++ and a run that converged
    THOROUGH


cdef struct Options:
    Py_ssize_t k, runs, max_iter
    double tol
    Start start
    const void* given  # k centres for each run, in the model's width
    bint single  # whether that width is float32
    uint64_t seed
    Refinement refinement
    Algorithm algorithm
    double variance  # the columns' mean weighted variance if it is known, or else 0
    double copy_bytes, table_bytes  # caps on the narrow copy and on the table of bounds


cdef struct Model:
    void* centres
    int32_t* labels
    Outcome outcome
    Py_ssize_t used  # clusters that have a row


# The stages of a fit take turns with the memory: the iteration's is freed first, then the screen's.
cdef struct Fit:
    Job* job
    const Options* options
    Model* model  # the best run so far
    uint64_t state  # of the random generator
    Rows rows
    Centres centres
    Screen screen
    Iteration iteration
    double tolerance  # the iteration's, once a run has worked it out
    bint at_best  # whether the iteration is as the best run left it
    void* screen_mark
    void* iteration_mark  # NULL while there is no screen


cdef void open_fit(Job* job, Fit* fit, const Matrix* data, const Options* options, Model* model) noexcept nogil
cdef void drop_screen(Fit* fit) noexcept nogil
cdef void make_room(Fit* fit) noexcept nogil
cdef void open_run(Fit* fit, const Screen* screen) noexcept nogil
cdef void load_start(Fit* fit, const void* starts, Py_ssize_t run) noexcept nogil
cdef void place_start(Fit* fit, const Screen* screen, Py_ssize_t run) noexcept nogil
cdef void keep_run(Fit* fit, Outcome outcome) noexcept nogil


cdef inline bint is_better(double inertia, double best) noexcept nogil:
    # The margin keeps the same clusters from winning by their rounding.
    return inertia < best * (1 - 1e-12)
