"""The optimum for one column, where clusters are runs of the sorted values.

Dynamic programming adds one cluster at a time. The start of the last cluster never moves left as values are
added, so each cluster costs n log n (Wu, 1991; Grønlund and others, 2017).
"""
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from kmeans_c._core.centres cimport add_exactly, place_centre, round_centre
from kmeans_c._core.job cimport OK, Job, allocate
from kmeans_c._core.rows cimport Row, Rows, read_row, weight_of
from kmeans_c._core.runs cimport Fit
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport Compensated, pieces


cdef enum:
    DIGIT_BITS = 11
    TASK_ENDS = 1024


cdef struct Point:
    double value, weight


# Ends and starts count distinct values. The merit of a partition is the scatter between its clusters.
cdef struct Programme:
    Py_ssize_t count
    Point* totals  # for each end: the weight before it, and in `value` the weighted sum
    double least_weight
    const double* earlier  # for each end: the greatest merit with one cluster fewer
    double* merits
    const int32_t* earlier_starts
    int32_t* starts  # for each end: where its last cluster starts
    Py_ssize_t first, last, stride  # the ends to fill, and the distance to those that are filled


cdef inline Py_ssize_t digit_of(double value, int shift) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    bits = ~bits if bits >> 63 else bits | (<uint64_t>1) << 63
    return (bits >> shift) & ((1 << DIGIT_BITS) - 1)


cdef void sort_points(Point* points, Point* spare, Py_ssize_t count) noexcept nogil:
    """By radix, as qsort would take longer than all the rest. The number of passes is even."""
    cdef Py_ssize_t places[1 << DIGIT_BITS]
    cdef Py_ssize_t i, digit, passed
    cdef int turn
    for turn in range(6):
        memset(places, 0, sizeof(places))
        for i in range(count):
            places[digit_of(points[i].value, turn * DIGIT_BITS)] += 1
        passed = 0
        for digit in range(1 << DIGIT_BITS):
            places[digit], passed = passed, passed + places[digit]
        for i in range(count):
            digit = digit_of(points[i].value, turn * DIGIT_BITS)
            spare[places[digit]] = points[i]
            places[digit] += 1
        points, spare = spare, points


cdef Py_ssize_t list_points(const Rows* rows, Point* points, Point* spare) noexcept nogil:
    """The distinct values of positive weight, in order. Returns their number."""
    cdef Py_ssize_t i, count = 0, distinct = 1
    cdef Row row
    for i in range(rows.data.count):
        row = read_row(rows, i, 0)
        points[count] = Point(row.values[0] if row.length else 0, weight_of(rows, i))
        count += weight_of(rows, i) > 0
    sort_points(points, spare, count)
    for i in range(1, count):
        if points[i].value == points[distinct - 1].value:
            points[distinct - 1].weight += points[i].weight
        else:
            points[distinct] = points[i]
            distinct += 1
    return distinct


cdef void add_up(const Point* points, Py_ssize_t count, double inertia, Point* totals) noexcept nogil:
    """Running sums about the mean, in which a far outlier cannot drown the other values' digits.

    A gap that would cost more than `inertia` to bridge is in no optimal cluster, so it can be narrowed.
    """
    cdef Compensated weight = Compensated(0, 0), moment = Compensated(0, 0)
    cdef double widest, mean = 0, total = 0, base = 0, anchor = points[0].value, unit = 1 / sqrt(inertia)
    cdef Py_ssize_t i
    for i in range(count):
        if i:
            widest = 2 / sqrt(min(points[i - 1].weight, points[i].weight))
            if (points[i].value - points[i - 1].value) * unit > widest:
                base, anchor = totals[i].value + widest, points[i].value
        totals[i + 1].value = base + (points[i].value - anchor) * unit
        mean += points[i].weight * totals[i + 1].value
        total += points[i].weight
    mean /= total
    totals[0] = Point(0, 0)
    for i in range(count):
        add_exactly(&weight.sum, &weight.error, points[i].weight)
        add_exactly(&moment.sum, &moment.error, points[i].weight * (totals[i + 1].value - mean))
        totals[i + 1] = Point(moment.sum + moment.error, weight.sum + weight.error)


cdef inline double merit_of(const Programme* programme, Py_ssize_t start, Point end) noexcept nogil:
    cdef double moment = end.value - programme.totals[start].value
    return moment * moment / max(end.weight - programme.totals[start].weight, programme.least_weight)


cdef void fill_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """Fills ends that lie halfway between filled ones, whose starts enclose theirs."""
    cdef Programme programme = (<Programme*>context)[0]
    cdef Py_ssize_t start, low, high, best, stride = programme.stride
    cdef Py_ssize_t span = max(TASK_ENDS, 2 * stride), end = programme.first - 1 + index * span + stride
    cdef Py_ssize_t last = min(programme.last, end + span - 1)
    cdef double merit, greatest
    while end <= last:
        high = min(end - 1, programme.starts[end + stride] if end + stride <= programme.last else end)
        low = min(high, max(programme.starts[end - stride], programme.earlier_starts[end]))
        best, greatest = low, -1
        for start in range(low, high + 1):
            merit = programme.earlier[start] + merit_of(&programme, start, programme.totals[end])
            best = start if merit > greatest else best
            greatest = max(merit, greatest)
        programme.starts[end], programme.merits[end] = <int32_t>best, greatest
        end += 2 * stride


cdef void add_cluster(Job* job, Programme* programme, Py_ssize_t clusters, Py_ssize_t k) noexcept nogil:
    """Fills the ends that leave a value for each later cluster; for the last cluster, only one."""
    programme.last = programme.count - (k - clusters)
    programme.first = programme.last if clusters == k else clusters
    programme.starts[programme.first - 1] = <int32_t>(clusters - 1)
    cdef Py_ssize_t ends = programme.last - programme.first + 1
    programme.stride = 1
    while 2 * programme.stride <= ends:
        programme.stride *= 2
    while programme.stride:
        run_tasks(job, fill_task, programme, pieces(ends, max(TASK_ENDS, 2 * programme.stride)), 5.0 * ends)
        programme.stride //= 2


cdef void place_mean(Fit* fit, Py_ssize_t j, const Point* points, Py_ssize_t count) noexcept nogil:
    cdef double weight = 0, moment = 0
    cdef int32_t column = 0
    cdef Py_ssize_t i
    for i in range(count):
        weight += points[i].weight
        moment += points[i].weight * (points[i].value - points[0].value)
    cdef double mean = points[0].value + moment / weight
    place_centre(&fit.centres, j, Row(&mean, &column, 1))
    if fit.options.single:
        round_centre(&fit.centres, j)


cdef bint place_optimum(Fit* fit) noexcept nogil:
    """Puts the centres on the optimum, in rising order. The best fit so far must have an inertia above 0.

    Returns false if the weights differ so much that rounding may have hidden the optimum.
    """
    cdef Job* job = fit.job
    cdef Py_ssize_t j, end, rows = fit.rows.data.count
    cdef Point* points = <Point*>allocate(job, rows, sizeof(Point))
    cdef Programme programme
    programme.totals = <Point*>allocate(job, rows + 1, sizeof(Point))
    if job.status != OK:
        return True
    programme.count = list_points(&fit.rows, points, programme.totals)
    cdef Py_ssize_t k = min(fit.centres.count, programme.count), width = programme.count + 1
    cdef double* merits = <double*>allocate(job, 2 * width, sizeof(double))
    cdef int32_t* starts = <int32_t*>allocate(job, k * width, sizeof(int32_t))
    if job.status != OK:
        return True
    add_up(points, programme.count, fit.model.outcome.inertia, programme.totals)
    programme.least_weight = 1e-15 * programme.totals[programme.count].weight
    for end in range(1, width):
        merits[end] = merit_of(&programme, 0, programme.totals[end])
    for j in range(1, k):
        programme.earlier, programme.merits = merits + (j - 1) % 2 * width, merits + j % 2 * width
        programme.earlier_starts, programme.starts = starts + (j - 1) * width, starts + j * width
        add_cluster(job, &programme, j + 1, k)
    end = programme.count
    for j in reversed(range(k if job.status == OK else 0)):
        place_mean(fit, j, points + starts[j * width + end], end - starts[j * width + end])
        end = starts[j * width + end]
    for j in range(k, fit.centres.count):
        place_mean(fit, j, points, 1)
    for end in range(programme.count):
        if points[end].weight < 1e-9 * programme.totals[programme.count].weight:
            return False
    return True
