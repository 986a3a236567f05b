"""Entry point: a table in any order, copied into rows. NumPy's copy of a frame takes longer than a prediction."""
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.threads cimport limit_threads, run_tasks
from kmeans_c._core.tiles cimport pieces

ctypedef fused Bits:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


# A task reads a few columns side by side, for long enough that the CPU fetches them ahead.
cdef enum:
    TASK_ROWS = 512
    TASK_COLUMNS = 8


cdef inline void copy_strip(Copy copy, const char* source, Bits* out, Py_ssize_t count,
                            Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t i, c
    for i in range(count):
        for c in range(TASK_COLUMNS):
            if c < columns:
                out[i * copy.columns + c] = (<const Bits*>(source + i * copy.row_step + c * copy.column_step))[0]


cdef void copy_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Copy copy = (<Copy*>context)[0]
    cdef Py_ssize_t strips = pieces(copy.columns, TASK_COLUMNS)
    cdef Py_ssize_t first = index // strips * TASK_ROWS, column = index % strips * TASK_COLUMNS
    cdef Py_ssize_t count = min(TASK_ROWS, copy.count - first), columns = copy.columns - column
    cdef const char* source = copy.source + first * copy.row_step + column * copy.column_step
    cdef char* out = copy.out + (first * copy.columns + column) * copy.value_size
    if copy.value_size == 8:
        copy_strip(copy, source, <uint64_t*>out, count, columns)
    elif copy.value_size == 4:
        copy_strip(copy, source, <uint32_t*>out, count, columns)
    elif copy.value_size == 2:
        copy_strip(copy, source, <uint16_t*>out, count, columns)
    else:
        copy_strip(copy, source, <uint8_t*>out, count, columns)


cdef Status copy_rows(Job* job, Copy copy) noexcept nogil:
    cdef double cycles = 1.5 * copy.count * copy.columns
    limit_threads(job, cycles)
    run_tasks(job, copy_task, &copy, pieces(copy.count, TASK_ROWS) * pieces(copy.columns, TASK_COLUMNS), cycles)
    return job.status
