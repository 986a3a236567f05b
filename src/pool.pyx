"""Batches from a file. Each random row would cost a seek, so many batches are drawn ahead and read in one pass."""
from libc.string cimport memcpy, memset

from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.rows cimport Matrix, Rows
from kmeans_c._core.sampling cimport Urn, draw_rows
from kmeans_c._core.threads cimport run_tasks


cdef enum:
    STRETCHES = 1 << 14  # of the data; within one, the order is of no account
    MOST_ROWS = 1 << 21  # so that drawing them never keeps an interrupt waiting


cdef void open_pool(Job* job, Pool* pool, const Rows* rows, Urn* urn, Py_ssize_t batch_size, Py_ssize_t most_batches,
                    double cap) noexcept nogil:
    """It takes at most `cap` bytes, and half the data's size. Data within the cap needs none."""
    cdef double row_bytes = rows.data.columns * rows.value_size, data_bytes = rows.data.count * row_bytes
    cdef double most_rows = min(min(cap, data_bytes / 2) / (row_bytes + 2 * sizeof(Py_ssize_t)), MOST_ROWS)
    pool.job, pool.rows, pool.urn, pool.batch_size = job, rows, urn, batch_size
    pool.served = pool.batches = min(<Py_ssize_t>most_rows // batch_size, most_batches) if data_bytes > cap else 0
    if pool.batches:
        pool.values = <char*>allocate(job, pool.batches * batch_size, <Py_ssize_t>row_bytes)
        pool.picks = <Py_ssize_t*>allocate(job, pool.batches * batch_size, sizeof(Py_ssize_t))
        pool.order = <Py_ssize_t*>allocate(job, pool.batches * batch_size, sizeof(Py_ssize_t))
        pool.starts = <Py_ssize_t*>allocate(job, STRETCHES + 2, sizeof(Py_ssize_t))


cdef void copy_task(void* context, Py_ssize_t stretch, int thread) noexcept nogil:
    cdef Pool* pool = <Pool*>context
    cdef Py_ssize_t i, slot, size = pool.rows.data.columns * pool.rows.value_size
    for i in range(pool.starts[stretch], pool.starts[stretch + 1]):
        slot = pool.order[i]
        memcpy(pool.values + slot * size, <const char*>pool.rows.data.values + pool.picks[slot] * size, size)


cdef void fill(Pool* pool) noexcept nogil:
    cdef Py_ssize_t i, stretch, count = pool.batches * pool.batch_size, length = pool.rows.data.count // STRETCHES + 1
    draw_rows(pool.urn, pool.picks, count)
    memset(pool.starts, 0, (STRETCHES + 2) * sizeof(Py_ssize_t))
    for i in range(count):
        pool.starts[pool.picks[i] // length + 2] += 1
    for i in range(STRETCHES):
        pool.starts[i + 2] += pool.starts[i + 1]
    for i in range(count):
        stretch = pool.picks[i] // length
        pool.order[pool.starts[stretch + 1]] = i
        pool.starts[stretch + 1] += 1
    # The cost is that of the disk.
    run_tasks(pool.job, copy_task, pool, STRETCHES, 1.0 * pool.rows.data.count * pool.rows.data.columns)
    pool.served = 0


cdef Matrix next_batch(Pool* pool) noexcept nogil:
    """The rows that the urn would give next."""
    cdef Matrix batch = pool.rows.data
    if pool.served == pool.batches and pool.job.status == OK:
        fill(pool)
    batch.count, batch.weights = pool.batch_size, NULL
    if pool.job.status == OK:
        batch.values = pool.values + pool.served * pool.batch_size * batch.columns * pool.rows.value_size
        pool.served += 1
    return batch
