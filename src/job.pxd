cdef enum Status:
    OK
    INTERRUPTED
    NO_MEMORY
    OUT_OF_RANGE  # NaN, infinity, or squares that overflow
    UNDERFLOW  # rows differ, but the squares of the differences vanish


cdef enum Event:
    POLL
    SEEDED
    STEPPED  # the value is the inertia
    SETTLED  # no row changed cluster
    WITHIN_TOLERANCE  # the value is the squared shift of the centres, and the other the tolerance
    REFINED  # the value is the lower inertia
    BATCHED  # the value is the batch's mean error, and the other its running mean
    REASSIGNED  # the value is the number of centres
    STALLED  # the running mean of the batches' errors has stopped falling


cdef struct Report:
    Event event
    Py_ssize_t step
    double value, other


# Runs on the calling thread only. Returning true interrupts the job.
ctypedef bint (*Listener)(void* context, const Report* report) noexcept nogil


# One call into the core. After a failure, allocations give NULL and no more tasks run.
cdef struct Job:
    Status status
    int threads
    Listener listener
    void* context
    bint verbose  # whether the listener wants more than POLL
    double step_seconds  # the least time between reports of steps
    double next_step, next_poll, unpolled_cycles
    void* allocations
    Py_ssize_t* idle  # for a job within another's task: how many threads of that team are free to help; else NULL


# One buffer for each thread, on cache lines of its own.
cdef struct Scratch:
    char* start
    Py_ssize_t stride


cdef void* allocate(Job* job, Py_ssize_t count, Py_ssize_t size) noexcept nogil
cdef Scratch allocate_scratch(Job* job, Py_ssize_t count, Py_ssize_t size) noexcept nogil
cdef void free_since(Job* job, void* mark) noexcept nogil
cdef void report(Job* job, Event event, Py_ssize_t step, double value, double other) noexcept nogil


cdef inline void* own(Scratch scratch, int thread) noexcept nogil:
    return scratch.start + thread * scratch.stride


cdef inline void fail(Job* job, Status status) noexcept nogil:
    if job.status == OK:
        job.status = status


cdef inline bint forgive_range(Job* job) noexcept nogil:
    """Lets a job go on after a value that was too large or too small, and returns whether there was one."""
    cdef bint failed = job.status in (OUT_OF_RANGE, UNDERFLOW)
    if failed:
        job.status = OK
    return failed
