from kmeans_c._core.job cimport Job

ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil


# The thread of a job on which another job runs.
cdef struct Parent:
    Job* job
    int thread


cpdef int allowed_threads() noexcept nogil
cdef void limit_threads(Job* job, double cycles) noexcept nogil
cdef void limit_busy_threads(Job* job, double cycles) noexcept nogil
cdef bint worth_threads(const Job* job, double cycles) noexcept nogil
cdef Py_ssize_t take_turn(Py_ssize_t* cursor) noexcept nogil
cdef void run_tasks(Job* job, Task task, void* context, Py_ssize_t count, double cycles) noexcept nogil
cdef void run_pair(Job* job, Job* second, Task task, void* context, double cycles) noexcept nogil
cdef Job child_job(Parent* parent, int threads, Py_ssize_t* idle) noexcept nogil
cdef bint step_is_due(Job* job) noexcept nogil
cdef bint stopped(Job* job, int thread) noexcept nogil
