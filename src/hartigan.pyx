"""Single-row moves, which count the shift of both means (Hartigan, 1975).

A row pulls its own mean towards itself, so Lloyd's steps keep it where it is even if leaving would lower the
inertia. That matters where clusters are small or columns many.
"""
from libc.math cimport sqrt

from kmeans_c._core.descent cimport Descent, adopt_kept, land, survey
from kmeans_c._core.job cimport OK, allocate
from kmeans_c._core.rows cimport weight_of
from kmeans_c._core.sums cimport merged_tally

# A round that promises less than this share of the inertia is the last.
cdef double LEAST_GAIN = 1e-5


cdef struct Cluster:
    Py_ssize_t spare, room  # rows that it could give up, and moves that it may yet take part in


cdef inline double error_moved(const Descent* descent, double error, double mass, double weight) noexcept nogil:
    """What a row of this error adds to a cluster that it joins or, with its weight negated, takes from its own."""
    cdef double grown = mass + weight
    if not descent.rows.data.cosine:
        return error * mass / grown
    cdef double squared = grown * grown + mass * error * descent.inertia * (-1 if weight > 0 else 1)
    return 2 * error * mass / (grown + sqrt(max(squared, 0.0)))


cdef double edit_labels(Descent* descent, Cluster* clusters, Py_ssize_t room) noexcept nogil:
    """Moves each row that would gain if it moved alone. Returns the sum of the gains, as a share of the inertia."""
    cdef const double* masses = descent.iteration.sums.masses
    cdef Py_ssize_t i, j, source, target
    cdef double weight, saved, added, expected = 0
    for j in range(descent.k):
        clusters[j] = Cluster(merged_tally(&descent.iteration.sums, j).count - 1, room)
    for i in range(descent.rows.data.count):
        weight, source, target = weight_of(descent.rows, i), descent.kept[i], descent.standings[i].rival
        saved = error_moved(descent, descent.standings[i].error, masses[source], -weight)
        added = error_moved(descent, descent.standings[i].rival_error, masses[target], weight)
        if 2 > saved > added * (1 + 1e-6) and clusters[source].spare > 0 and (
                clusters[source].room and clusters[target].room):
            descent.kept[i] = descent.standings[i].rival
            expected += saved - added
            clusters[source].spare -= 1
            clusters[source].room -= 1
            clusters[target].room -= 1
    return expected


cdef void move_single_rows(Descent* descent, Py_ssize_t budget) noexcept nogil:
    """Spends about `budget` steps at most."""
    cdef Cluster* clusters = <Cluster*>allocate(descent.job, descent.k, sizeof(Cluster))
    cdef Py_ssize_t room = descent.rows.data.count
    cdef double expected
    if budget:
        land(descent)
    budget += descent.spent
    while descent.job.status == OK and descent.spent < budget and descent.inertia > 0:
        survey(descent)
        expected = edit_labels(descent, clusters, room) if descent.job.status == OK else 0
        if expected == 0:
            return
        adopt_kept(descent)
        if expected < LEAST_GAIN:
            return
        # Moves made at once can cancel each other, unless no two touch one cluster.
        if descent.inertia > descent.kept_inertia * (1 - expected / 4):
            room = 1
