"""The mini-batch update (Sculley, 2010): running means, and new places for centres that starve."""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from kmeans_c._core.centres cimport Centres, Walk, centre_of, finish_centre, next_column, norm_of, place_centre
from kmeans_c._core.centres cimport place_centres, scale_centre, support_column, walk_centre
from kmeans_c._core.grouping cimport Keyed, sort_by_key
from kmeans_c._core.job cimport OK, REASSIGNED, Job, Scratch, allocate, allocate_scratch, free_since, own, report
from kmeans_c._core.members cimport Members, list_members
from kmeans_c._core.rows cimport Row, Rows, counted_rows, pass_cycles, prefetch_row, read_row, rows_ahead, weight_of
from kmeans_c._core.sampling cimport uniform
from kmeans_c._core.threads cimport run_tasks, stopped
from kmeans_c._core.tiles cimport prefetch_line


cdef struct Update:
    Running* running
    const Rows* rows
    Members members
    Scratch earlier  # zeros, but for a centre as it was; absent if shifts are not measured
    double* shifts


cdef double take_rows(Update* update, Py_ssize_t j, Py_ssize_t first, int thread) noexcept nogil:
    """Moves a centre to the mean of its mass and its members, and returns their weight."""
    cdef Centres* centres = update.running.centres
    cdef double* centre = centre_of(centres, j)
    cdef double share, mass = update.running.masses[j], total = mass
    cdef const Py_ssize_t* members = update.members.rows
    cdef Py_ssize_t m, c, end = update.members.starts[j + 1], ahead = rows_ahead(update.rows)
    cdef Row row
    for m in range(first, end):
        total += weight_of(update.rows, members[m])
    # Scaling a sparse centre last saves a walk over it, but might overflow where its rows outweigh it by far.
    cdef bint scale_last = centres.sparse and total < 1024 * mass
    cdef double unit = mass if scale_last else total
    if not scale_last and (centres.sparse or mass == 0):
        scale_centre(centres, j, mass / total)
    for m in range(first, end):
        if m % 1024 == 1023 and stopped(update.running.job, thread):
            break
        prefetch_row(update.rows, members[min(m + ahead, end - 1)])
        row, share = read_row(update.rows, members[m], thread), weight_of(update.rows, members[m])
        mass += share
        share /= unit if centres.sparse else mass
        if centres.sparse:
            for c in range(row.length):
                prefetch_line(centre + row.columns[c])
            for c in range(row.length):
                centre[row.columns[c]] += share * row.values[c]
                support_column(centres, j, row.columns[c])
        else:
            # Differences keep a constant column exact.
            for c in range(row.length):
                centre[c] += share * (row.values[c] - centre[c])
    if scale_last:
        scale_centre(centres, j, unit / total)
    else:
        finish_centre(centres, j)
    return total


cdef void absorb_task(void* context, Py_ssize_t j, int thread) noexcept nogil:
    cdef Update* update = <Update*>context
    cdef Centres* centres = update.running.centres
    cdef double* earlier = <double*>own(update.earlier, thread)
    cdef Py_ssize_t column, first = update.members.starts[j]
    cdef Walk walk = walk_centre(centres, j)
    cdef double length
    if first == update.members.starts[j + 1]:
        return
    while earlier != NULL and next_column(&walk, &column):
        earlier[column] = centre_of(centres, j)[column]
    update.running.masses[j] = take_rows(update, j, first, thread)
    if update.rows.data.cosine:
        length = sqrt(norm_of(centres, j))
        update.running.masses[j] *= length
        # Unit rows that cancel out have no direction, so any centre serves them alike.
        if length < 1e-100:
            place_centre(centres, j, read_row(update.rows, update.members.rows[first], thread))
        else:
            scale_centre(centres, j, 1 / length)
    walk = walk_centre(centres, j)
    while earlier != NULL and next_column(&walk, &column):
        update.shifts[j] += (centre_of(centres, j)[column] - earlier[column]) ** 2
        earlier[column] = 0


cdef double absorb(Running* running, const Rows* rows, const int32_t* labels, bint measured) noexcept nogil:
    """Lets each centre take its rows. If `measured`, it returns the sum of the squared shifts."""
    cdef Job* job = running.job
    cdef void* mark = job.allocations
    cdef Py_ssize_t j, k = running.centres.count
    cdef double shift = 0, cycles = 2 * pass_cycles(rows)
    cdef Update update = Update(
        running, rows, list_members(job, rows, labels, k), Scratch(NULL, 0), <double*>allocate(job, k, sizeof(double)))
    if measured:
        update.earlier = allocate_scratch(job, rows.data.columns, sizeof(double))
    if job.status == OK:
        for j in range(k if rows.data.sparse else 0):
            cycles += 8 * running.centres.nonzeros[j]
        run_tasks(job, absorb_task, &update, k, cycles)
        for j in range(k):
            shift += update.shifts[j]
    free_since(job, mark)
    return shift


cdef inline double spare_weight(const Rows* rows, const double* squares, Py_ssize_t i) noexcept nogil:
    """A row that sits on a centre needs no other."""
    return weight_of(rows, i) if squares[i] > 0 else 0


cdef Py_ssize_t list_starved(const Running* running, double ratio, Py_ssize_t most, Keyed* starved) noexcept nogil:
    """The lightest centres with under `ratio` of the greatest mass."""
    cdef Py_ssize_t j, count = 0
    cdef double greatest = 0
    for j in range(running.centres.count):
        greatest = max(greatest, running.masses[j])
    for j in range(running.centres.count):
        starved[count] = Keyed(running.masses[j], <int32_t>j)
        count += running.masses[j] < min(ratio, 1.0) * greatest
    sort_by_key(starved, count)
    return min(count, most)


cdef void reassign(Running* running, const Rows* rows, const double* squares, double ratio,
                   uint64_t* state) noexcept nogil:
    """Moves starved centres to rows drawn by weight, at most one for two rows."""
    cdef void* mark = running.job.allocations
    cdef Keyed* starved = <Keyed*>allocate(running.job, running.centres.count, sizeof(Keyed))
    cdef Py_ssize_t* chosen = <Py_ssize_t*>allocate(running.job, running.centres.count, sizeof(Py_ssize_t))
    if chosen == NULL:
        return
    cdef Py_ssize_t i, j, moved = 0, wanted = list_starved(running, ratio, counted_rows(&rows.data) // 2, starved)
    cdef double least = INFINITY, spare = 0, due = uniform(state)
    memset(chosen, -1, running.centres.count * sizeof(Py_ssize_t))
    for i in range(rows.data.count if wanted else 0):
        spare += spare_weight(rows, squares, i)
    for i in range(rows.data.count if spare > 0 else 0):
        due += spare_weight(rows, squares, i) / spare * wanted
        if due >= 1 and moved < wanted and spare_weight(rows, squares, i) > 0:
            chosen[starved[moved].index], running.masses[starved[moved].index] = i, INFINITY
            due, moved = due - 1, moved + 1
    # They start level with the lightest of the rest, or they would be moved again at once.
    for j in range(running.centres.count):
        least = min(least, running.masses[j])
    for i in range(moved):
        running.masses[starved[i].index] = least
    if moved:
        place_centres(running.job, running.centres, rows, chosen)
        report(running.job, REASSIGNED, 0, moved, 0)
    free_since(running.job, mark)
