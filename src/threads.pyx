"""The entries to parallelism, with interrupts and fork safety."""
import os

cimport openmp
from cython.parallel cimport parallel, threadid

from kmeans_c._core.job cimport INTERRUPTED, OK, POLL, Job, Report, fail, report


cdef extern from * nogil:
    """
    #if defined(KMP_VERSION_MAJOR)
    #define RUNTIME_NAME "LLVM or Intel (libomp)"
    #define PAUSE omp_pause_hard /* its soft pause keeps the threads */
    #else
    #define RUNTIME_NAME "GNU (libgomp)"
    #define PAUSE omp_pause_soft
    #endif
    #if CAN_PAUSE
    #define release_threads() omp_pause_resource_all(PAUSE)
    #else
    #define release_threads() ((void)0)
    #endif
    #ifdef _WIN32
    __declspec(dllimport) int __stdcall SwitchToThread(void);
    #define give_way() SwitchToThread()
    #else
    #include <sched.h>
    #define give_way() sched_yield()
    #endif
    static void with_helpers(void (*work)(void *, int), void *context, int threads) {
        for (int thread = 1; thread < threads; thread++) {
            /* Clang 14 crashes unless the captures are named. */
            _Pragma("omp task firstprivate(work, context, thread)") work(context, thread);
        }
        work(context, 0);
        _Pragma("omp taskwait")
    }
    """
    void release_threads()
    void give_way()
    void with_helpers(void (*work)(void*, int) noexcept nogil, void* context, int threads)
    const char* RUNTIME_NAME
    const int _OPENMP
    const int RELAXED "__ATOMIC_RELAXED"
    Py_ssize_t fetch "__atomic_load_n"(Py_ssize_t* value, int order)
    Py_ssize_t fetch_add "__atomic_fetch_add"(Py_ssize_t* value, Py_ssize_t step, int order)


cdef enum:
    MOST_RANGES = 64


cdef struct Pass:
    Job* job
    Task task
    void* context
    Py_ssize_t count, chunk, ranges
    Py_ssize_t cursors[MOST_RANGES][16]  # each range's next task, on a cache line of its own


cdef double POLL_SECONDS = 0.1
# Rough costs in CPU cycles. They steer speed only.
cdef double THREAD_CYCLES = 8e3  # that pay for a thread which is spinning
cdef double WAKING_CYCLES = 3e4  # and for one which may be asleep
cdef double CHUNK_CYCLES = 2e5


cdef void limit_threads(Job* job, double cycles) noexcept nogil:
    """Fixes the job's team for a few passes of about this cost: libgomp rebuilds a team that changes size."""
    job.threads = <int>max(1.0, min(<double>job.threads, cycles / WAKING_CYCLES))


cdef void limit_busy_threads(Job* job, double cycles) noexcept nogil:
    """Likewise for many passes in quick succession."""
    limit_threads(job, cycles * WAKING_CYCLES / THREAD_CYCLES)


cdef bint worth_threads(const Job* job, double cycles) noexcept nogil:
    return job.threads > 1 and cycles > THREAD_CYCLES and (job.idle == NULL or fetch(job.idle, RELAXED) > 0)


cdef bint step_is_due(Job* job) noexcept nogil:
    """Whether the listener wants to hear of this step."""
    if not job.verbose or openmp.omp_get_wtime() < job.next_step:
        return False
    job.next_step = openmp.omp_get_wtime() + job.step_seconds
    return True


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


cdef Py_ssize_t take_turn(Py_ssize_t* cursor) noexcept nogil:
    """For tasks that should start in order, whichever thread is free."""
    return fetch_add(cursor, 1, RELAXED)


cdef void work_through(void* context, int thread) noexcept nogil:
    """A thread starts on its own range, whose rows its cache may still hold, and then helps with the others."""
    cdef Pass* work = <Pass*>context
    cdef Py_ssize_t turn, part, first, end, index
    for turn in range(work.ranges):
        part = (thread + turn) % work.ranges
        end = work.count * (part + 1) // work.ranges
        while True:
            first = fetch_add(&work.cursors[part][0], work.chunk, RELAXED)
            if first >= end:
                break
            if stopped(work.job, thread):
                return
            for index in range(first, min(end, first + work.chunk)):
                work.task(work.context, index, thread)


cdef void run_tasks(Job* job, Task task, void* context, Py_ssize_t count, double cycles) noexcept nogil:
    """Runs `count` tasks, which cost about `cycles` in all, in any order."""
    if job.status != OK:
        return
    cdef Py_ssize_t part
    # On tiny inputs, reading the clock for every pass would take a tenth of the time.
    job.unpolled_cycles += cycles + 100
    if job.unpolled_cycles < THREAD_CYCLES:
        for part in range(count):
            task(context, part, 0)
        return
    job.unpolled_cycles = 0
    cdef bint threaded = count > 1 and worth_threads(job, cycles)
    cdef double most = count / (16.0 * job.threads) if threaded else count
    cdef Pass work
    work.job, work.task, work.context, work.count = job, task, context, count
    work.chunk = <Py_ssize_t>max(1.0, min(most, count * CHUNK_CYCLES / (cycles + 1)))
    work.ranges = min(job.threads, MOST_RANGES) if threaded else 1
    for part in range(work.ranges):
        work.cursors[part][0] = count * part // work.ranges
    if threaded and job.idle != NULL:
        with_helpers(work_through, &work, job.threads)
    elif threaded:
        with parallel(num_threads=job.threads):
            work_through(&work, threadid())
    else:
        work_through(&work, 0)


cdef bint ask_parent(void* context, const Report* news) noexcept nogil:
    return stopped((<Parent*>context).job, (<Parent*>context).thread)


cdef Job child_job(Parent* parent, int threads, Py_ssize_t* idle) noexcept nogil:
    """A quiet job with memory and a status of its own, which stops when its parent does."""
    return Job(OK, threads, ask_parent, parent, False, 0, 0, 0, 0, NULL, idle)


cdef struct Pair:
    Job* job
    Job* second
    Task task
    void* context
    Py_ssize_t done


cdef void take_side(Pair* pair, int thread, int threads) noexcept nogil:
    if thread:
        # The first job's status may be a passing one, so only its own thread judges that.
        pair.second.listener = NULL
        pair.task(pair.context, 1, thread)
        take_turn(&pair.done)
        return
    pair.task(pair.context, 0, 0)
    if threads == 1:
        pair.task(pair.context, 1, 0)
    # At a barrier, nobody would listen for an interrupt.
    while threads > 1 and not fetch(&pair.done, RELAXED):
        if stopped(pair.job, 0):
            fail(pair.second, INTERRUPTED)
        give_way()


cdef void run_pair(Job* job, Job* second, Task task, void* context, double cycles) noexcept nogil:
    """Runs task 0 on the calling thread, and task 1 after it or, if each costs enough `cycles`, beside it.

    Task 0 may use `job`, and task 1 `second`, which this opens.
    """
    cdef int threads = job.threads
    cdef bint beside = threads > 1 and cycles > 2 * WAKING_CYCLES
    cdef Parent parent = Parent(job, 0)
    cdef Pair pair = Pair(job, second, task, context, 0)
    job.threads = 1 if beside else threads
    second[0] = child_job(&parent, job.threads, NULL)
    if beside:
        with parallel(num_threads=2):
            take_side(&pair, threadid(), openmp.omp_get_num_threads())
    else:
        take_side(&pair, 0, 1)
    job.threads = threads


cpdef int allowed_threads() noexcept nogil:
    """What CPU affinity, OMP_NUM_THREADS and threadpoolctl allow just now. A caller's own team has the cores in use."""
    return 1 if openmp.omp_in_parallel() else min(openmp.omp_get_max_threads(), openmp.omp_get_num_procs())


def runtime() -> str:
    return f"{RUNTIME_NAME.decode()}, OpenMP {_OPENMP}"


def _before_fork() -> None:
    # A child would wait for ever on idle threads that it does not inherit. libomp has a cure of its own, but
    # scikit-learn turns that off.
    cdef int limit = openmp.omp_get_max_threads()
    release_threads()
    openmp.omp_set_num_threads(limit)  # a hard pause forgets it


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
