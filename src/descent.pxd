from libc.stdint cimport int32_t

from kmeans_c._core.job cimport Job
from kmeans_c._core.lloyd cimport Iteration, Outcome
from kmeans_c._core.rows cimport Rows


# What a survey knows of a row. Errors are weighted squared distances, as shares of the inertia.
cdef struct Standing:
    float error, rival_error
    int32_t rival


# An iteration whose inertia is known after every step, and a partition of the rows to come back to.
cdef struct Descent:
    Job* job
    const Rows* rows
    Iteration* iteration
    Py_ssize_t k
    Py_ssize_t spent  # steps
    double inertia  # about the means of the partition as it stands
    double gain  # how far the error about the centres lay above that, before they last moved
    double shift  # the sum of their squared shifts then
    double peak  # of the terms that have changed the inertia since it was last measured
    double remoteness  # of the sums' origin from zero
    double* pulls  # the sums', as the inertia last took them in
    double* drifts  # for each centre: at least its squared shift since the rows were last labelled
    double kept_inertia
    int32_t* kept  # labels
    Standing* standings  # in the kept partition


cdef void open_descent(Descent* descent, Iteration* iteration, bint labelled) noexcept nogil
cdef void land(Descent* descent) noexcept nogil
cdef bint descend(Descent* descent, double target, double precision, Py_ssize_t most_steps) noexcept nogil
cdef void survey(Descent* descent) noexcept nogil
cdef void adopt_kept(Descent* descent) noexcept nogil
cdef Outcome close_descent(Descent* descent, Py_ssize_t max_iter) noexcept nogil
