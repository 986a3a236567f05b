"""The one entry to parallelism, with interrupts and fork safety."""
import os

cimport openmp
from cython.parallel cimport prange, threadid

from kmeans_c._core.job cimport OK, POLL, Job, report


cdef extern from * nogil:
    """
    #if CAN_PAUSE
    #define release_threads() omp_pause_resource_all(omp_pause_soft)
    #else
    #define release_threads() ((void)0)
    #endif
    #if defined(KMP_VERSION_MAJOR)
    #define RUNTIME_NAME "LLVM or Intel (libomp)"
    #else
    #define RUNTIME_NAME "GNU (libgomp)"
    #endif
    """
    void release_threads()
    const char* RUNTIME_NAME
    const int _OPENMP


cdef double POLL_SECONDS = 0.1
# Rough costs in CPU cycles. They steer speed only.
cdef double THREAD_CYCLES = 3e4
cdef double CHUNK_CYCLES = 2e5


cdef void limit_threads(Job* job, double cycles) noexcept nogil:
    """Fixes the job's team for passes of about this cost: libgomp rebuilds a team that changes size."""
    job.threads = <int>max(1.0, min(<double>job.threads, cycles / THREAD_CYCLES))


cdef bint worth_threads(const Job* job, double cycles) noexcept nogil:
    return job.threads > 1 and cycles > THREAD_CYCLES


cdef bint stopped(Job* job, int thread) noexcept nogil:
    """Whether to give up. On the calling thread, this also lets the listener interrupt."""
    cdef double now
    if thread == 0:
        now = openmp.omp_get_wtime()
        if now > job.next_poll:
            if job.next_poll > 0:
                report(job, POLL, 0, 0, 0)
            job.next_poll = now + POLL_SECONDS
    return job.status != OK


cdef void run_chunk(Job* job, Task task, void* context, Py_ssize_t first, Py_ssize_t end,
                    int thread) noexcept nogil:
    cdef Py_ssize_t index
    if not stopped(job, thread):
        for index in range(first, end):
            task(context, index, thread)


cdef void run_tasks(Job* job, Task task, void* context, Py_ssize_t count, double cycles) noexcept nogil:
    """Runs `count` tasks, which cost about `cycles` in all, in any order."""
    cdef bint threaded = count > 1 and worth_threads(job, cycles)
    cdef double most = count / (8.0 * job.threads) if threaded else count
    cdef Py_ssize_t index, size = <Py_ssize_t>max(1.0, min(most, count * CHUNK_CYCLES / (cycles + 1)))
    cdef Py_ssize_t chunks = (count + size - 1) // size
    if job.status != OK:
        return
    if threaded:
        for index in prange(chunks, schedule="dynamic", num_threads=job.threads):
            run_chunk(job, task, context, index * size, min(count, (index + 1) * size), threadid())
    else:
        for index in range(chunks):
            run_chunk(job, task, context, index * size, min(count, (index + 1) * size), 0)


def allowed_threads() -> int:
    """What CPU affinity, OMP_NUM_THREADS and threadpoolctl allow just now."""
    return min(openmp.omp_get_max_threads(), openmp.omp_get_num_procs())


def runtime() -> str:
    return f"{RUNTIME_NAME.decode()}, OpenMP {_OPENMP}"


def _before_fork() -> None:
    # A child would wait for ever on libgomp's idle threads, which it does not inherit.
    release_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
