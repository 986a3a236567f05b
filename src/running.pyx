"""The mini-batch update (Sculley, 2010): running means, and new places for centres that starve."""
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.centres cimport Centres, Walk, centre_of, finish_centre, next_column, place_centre
from kmeans_c._core.centres cimport support_column, walk_centre
from kmeans_c._core.job cimport OK, REASSIGNED, Job, Scratch, allocate, allocate_scratch, free_since, own, report
from kmeans_c._core.rows cimport Row, Rows, counted_rows, pass_cycles, prefetch_row, read_row, rows_ahead, weight_of
from kmeans_c._core.sampling cimport uniform
from kmeans_c._core.threads cimport run_tasks, stopped


cdef struct Update:
    Running* running
    const Rows* rows
    Py_ssize_t* members  # the rows of positive weight, by cluster
    Py_ssize_t* ends  # for each cluster, among the members
    Scratch earlier  # zeros, but for a centre as it was; absent if shifts are not measured
    double* shifts


cdef void scale_centre(Centres* centres, Py_ssize_t j, double factor) noexcept nogil:
    cdef double* centre = centre_of(centres, j)
    cdef Walk walk = walk_centre(centres, j)
    cdef Py_ssize_t column
    while next_column(&walk, &column):
        centre[column] *= factor


cdef double take_rows(Update* update, Py_ssize_t j, Py_ssize_t first, int thread) noexcept nogil:
    """Moves a centre to the mean of its mass and its members, and returns their weight."""
    cdef Centres* centres = update.running.centres
    cdef double* centre = centre_of(centres, j)
    cdef double share, mass = update.running.masses[j], total = mass
    cdef Py_ssize_t m, c, end = update.ends[j], ahead = rows_ahead(update.rows)
    cdef Row row
    for m in range(first, end):
        total += weight_of(update.rows, update.members[m])
    if centres.sparse or mass == 0:
        scale_centre(centres, j, mass / total)
    for m in range(first, end):
        if m % 1024 == 1023 and stopped(update.running.job, thread):
            break
        prefetch_row(update.rows, update.members[min(m + ahead, end - 1)])
        row, share = read_row(update.rows, update.members[m], thread), weight_of(update.rows, update.members[m])
        mass += share
        share /= total if centres.sparse else mass
        if centres.sparse:
            for c in range(row.length):
                centre[row.columns[c]] += share * row.values[c]
                support_column(centres, j, row.columns[c])
        else:
            # Differences keep a constant column exact.
            for c in range(row.length):
                centre[c] += share * (row.values[c] - centre[c])
    return total


cdef void absorb_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Update* update = <Update*>context
    cdef Centres* centres = update.running.centres
    cdef double* earlier = <double*>own(update.earlier, thread)
    cdef Py_ssize_t column, first = update.ends[j - 1] if j else 0
    cdef Walk walk = walk_centre(centres, j)
    cdef double length
    if first == update.ends[j]:
        return
    while earlier != NULL and next_column(&walk, &column):
        earlier[column] = centre_of(centres, j)[column]
    update.running.masses[j] = take_rows(update, j, first, thread)
    if update.rows.data.cosine:
        length = sqrt(square_of(centres, j))
        update.running.masses[j] *= length
        # Unit rows that cancel out have no direction, so any centre serves them alike.
        if length < 1e-100:
            place_centre(centres, j, read_row(update.rows, update.members[first], thread))
        else:
            scale_centre(centres, j, 1 / length)
    finish_centre(centres, j)
    walk = walk_centre(centres, j)
    while earlier != NULL and next_column(&walk, &column):
        update.shifts[j] += (centre_of(centres, j)[column] - earlier[column]) ** 2
        earlier[column] = 0


cdef double square_of(const Centres* centres, Py_ssize_t j) noexcept nogil:
    cdef const double* centre = centre_of(centres, j)
    cdef Walk walk = walk_centre(centres, j)
    cdef Py_ssize_t column
    cdef double square = 0
    while next_column(&walk, &column):
        square += centre[column] * centre[column]
    return square


cdef void list_members(Update* update, const int32_t* labels) noexcept nogil:
    cdef Py_ssize_t i, j, listed = 0
    for i in range(update.rows.data.count):
        update.ends[labels[i]] += weight_of(update.rows, i) > 0
    for j in range(update.running.centres.count):
        update.ends[j], listed = listed, listed + update.ends[j]
    for i in range(update.rows.data.count):
        if weight_of(update.rows, i) > 0:
            update.members[update.ends[labels[i]]] = i
            update.ends[labels[i]] += 1


cdef double absorb(Running* running, const Rows* rows, const int32_t* labels, bint measured) noexcept nogil:
    """Lets each centre take its rows. If `measured`, it returns the sum of the squared shifts."""
    cdef Job* job = running.job
    cdef void* mark = job.allocations
    cdef Py_ssize_t j, k = running.centres.count
    cdef double shift = 0, cycles = 2 * pass_cycles(rows)
    cdef Update update = Update(
        running, rows, <Py_ssize_t*>allocate(job, rows.data.count, sizeof(Py_ssize_t)),
        <Py_ssize_t*>allocate(job, k, sizeof(Py_ssize_t)), Scratch(NULL, 0), <double*>allocate(job, k, sizeof(double)))
    if measured:
        update.earlier = allocate_scratch(job, rows.data.columns, sizeof(double))
    if job.status == OK:
        list_members(&update, labels)
        for j in range(k if rows.data.sparse else 0):
            cycles += 8 * running.centres.nonzeros[j]
        run_tasks(job, absorb_task, &update, k, cycles)
        for j in range(k):
            shift += update.shifts[j]
    free_since(job, mark)
    return shift


cdef void reassign(Running* running, const Rows* rows, const double* squares, double ratio,
                   uint64_t* state) noexcept nogil:
    """Moves centres with under `ratio` of the greatest mass to rows drawn by error; at most one for two rows."""
    cdef double* masses = running.masses
    cdef Py_ssize_t i, j, starved = 0, moved = 0, k = running.centres.count
    cdef double least = 0, error = 0
    for j in range(k):
        least = max(least, masses[j])
    cdef double enough = min(ratio, 1.0) * least
    for j in range(k):
        starved += masses[j] < enough
        least = min(least, masses[j]) if masses[j] >= enough else least
    starved = min(starved, counted_rows(&rows.data) // 2)
    for i in range(rows.data.count if starved else 0):
        error += weight_of(rows, i) * squares[i]
    if not error > 0:
        return
    cdef double due = uniform(state)
    j = 0
    for i in range(rows.data.count):
        due += weight_of(rows, i) * squares[i] / error * starved
        if due >= 1 and moved < starved and weight_of(rows, i) * squares[i] > 0:
            while masses[j] >= enough:
                j += 1
            place_centre(running.centres, j, read_row(rows, i, 0))
            # With less, it would starve again at once.
            masses[j] = least
            due, moved = due - 1, moved + 1
    report(running.job, REASSIGNED, 0, moved, 0)
