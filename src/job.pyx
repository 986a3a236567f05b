"""What every part of one call shares: its status, its listener and its memory."""
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define ask_for_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #define ask_for_pages(start, size) madvise(start, size, 23) /* MADV_POPULATE_WRITE, which old headers lack */
    #else
    #define ask_for_pages(start, size) ((void)0)
    #define ask_for_huge_pages(start, size) ((void)0)
    #endif
    """
    void ask_for_huge_pages(void* start, size_t size)
    void ask_for_pages(void* start, size_t size)


cdef enum:
    LINE = 64
    PAGE = 1 << 12
    HUGE_PAGE = 1 << 21


cdef inline char* aligned(char* address, uintptr_t size) noexcept nogil:
    return <char*>((<uintptr_t>address + size - 1) & ~(size - 1))


cdef void* allocate(Job* job, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """Zeroed memory on a cache line, which a tile may overrun by two lines."""
    cdef char* memory = NULL
    if job.status == OK and <double>count * size < 2.0 ** 60:
        memory = <char*>calloc(count * size + 4 * LINE, 1)
    if memory == NULL:
        fail(job, NO_MEMORY)
        return NULL
    (<void**>memory)[0] = job.allocations
    job.allocations = memory
    # Faults on small pages, one at a time, would cost more than the first pass over a table.
    cdef char* huge = aligned(memory, HUGE_PAGE)
    if count * size >= 2 * HUGE_PAGE:
        ask_for_huge_pages(huge, (memory + count * size - huge) & ~(HUGE_PAGE - 1))
    elif count * size >= 64 * PAGE:
        ask_for_pages(aligned(memory, PAGE), count * size - PAGE)
    return aligned(memory + sizeof(void*), LINE)


cdef Scratch allocate_scratch(Job* job, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t stride = (count * size // LINE + 4) * LINE
    return Scratch(<char*>allocate(job, job.threads, stride), stride)


cdef void free_since(Job* job, void* mark) noexcept nogil:
    """Frees all that came after `mark`, an earlier value of `job.allocations`."""
    cdef void* memory
    while job.allocations != mark:
        memory = job.allocations
        job.allocations = (<void**>memory)[0]
        free(memory)


cdef void report(Job* job, Event event, Py_ssize_t step, double value, double other) noexcept nogil:
    cdef Report news = Report(event, step, value, other)
    if job.status == OK and job.listener != NULL and (job.verbose or event == POLL):
        if job.listener(job.context, &news):
            fail(job, INTERRUPTED)
