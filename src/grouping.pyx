"""Orders dense centres so that those which share a bound lie close together. Any order gives the same labels."""
from libc.stdint cimport int32_t
from libc.stdlib cimport qsort

from kmeans_c._core.centres cimport Centres, centre_of
from kmeans_c._core.job cimport OK, Job, allocate, free_since
from kmeans_c._core.reference cimport dense_distance
from kmeans_c._core.threads cimport stopped
from kmeans_c._core.tiles cimport pieces


cdef int by_key(const void* first, const void* second) noexcept nogil:
    cdef Keyed a = (<const Keyed*>first)[0], b = (<const Keyed*>second)[0]
    return (a.key > b.key) - (a.key < b.key) or a.index - b.index


cdef void sort_by_key(Keyed* items, Py_ssize_t count) noexcept nogil:
    qsort(items, count, sizeof(Keyed), by_key)


cdef int32_t measure_from(const Centres* centres, int32_t pole, Keyed* items, Py_ssize_t count,
                          double keep) noexcept nogil:
    """Sets each key to the squared distance from `pole` plus `keep` times the old key.

    Returns the centre whose key is greatest.
    """
    cdef Py_ssize_t i, greatest = 0
    for i in range(count):
        items[i].key = keep * items[i].key + dense_distance(
            centre_of(centres, items[i].index), centre_of(centres, pole), centres.columns)
        if items[i].key > items[greatest].key:
            greatest = i
    return items[greatest].index


cdef void bisect(Job* job, const Centres* centres, Py_ssize_t group_size, Keyed* items,
                 Py_ssize_t count) noexcept nogil:
    """Halves the centres across the line between two distant ones, and each half again."""
    if count <= group_size or stopped(job, 0):
        return
    cdef int32_t one_end = measure_from(centres, items[0].index, items, count, 0)
    cdef int32_t other_end = measure_from(centres, one_end, items, count, 0)
    measure_from(centres, other_end, items, count, -1)
    sort_by_key(items, count)
    cdef Py_ssize_t half = pieces(count, group_size) // 2 * group_size
    bisect(job, centres, group_size, items, half)
    bisect(job, centres, group_size, items + half, count - half)


cdef void order_by_closeness(Job* job, const Centres* centres, Py_ssize_t group_size, int32_t* order) noexcept nogil:
    cdef void* mark = job.allocations
    cdef Keyed* items = <Keyed*>allocate(job, centres.count, sizeof(Keyed))
    cdef Py_ssize_t j
    if job.status == OK:
        for j in range(centres.count):
            items[j].index = <int32_t>j
        bisect(job, centres, group_size, items, centres.count)
        for j in range(centres.count):
            order[j] = items[j].index
    free_since(job, mark)
