"""Single-row moves, which count the shift of both means (Hartigan, 1975).

A row pulls its own mean towards itself, so Lloyd's steps keep it where it is even if leaving would lower the
inertia. That matters where clusters are small or columns many.
"""
from kmeans_c._core.descent cimport Descent, Standing, adopt_kept, survey
from kmeans_c._core.job cimport OK, allocate
from kmeans_c._core.rows cimport weight_of
from kmeans_c._core.sums cimport Tally, merged_tally

# A round that promises less than this share of the inertia is the last.
cdef double LEAST_GAIN = 1e-5


cdef struct Cluster:
    double weight
    Py_ssize_t count, room  # rows that it could spare, and moves that it may yet take part in


cdef double edit_labels(Descent* descent, Cluster* clusters, Py_ssize_t room) noexcept nogil:
    """Moves each row that would gain if it moved alone, and returns the sum of those gains, as a share of the inertia."""
    cdef Py_ssize_t i, j
    cdef double weight, saved, added, expected = 0
    cdef Cluster* source
    cdef Cluster* target
    cdef Standing standing
    cdef Tally tally
    for j in range(descent.k):
        tally = merged_tally(&descent.iteration.sums, j)
        clusters[j] = Cluster(tally.weight.sum, tally.count - 1, room)
    for i in range(descent.rows.data.count):
        weight, standing = weight_of(descent.rows, i), descent.standings[i]
        source, target = &clusters[descent.kept[i]], &clusters[standing.rival]
        # Both sides are multiplied by the two new weights.
        saved = standing.error * source.weight * (target.weight + weight)
        added = standing.rival_error * target.weight * (source.weight - weight)
        if saved > added * (1 + 1e-6) and source.room and target.room and source.count and source.weight > weight:
            descent.kept[i] = standing.rival
            expected += (saved - added) / (target.weight + weight) / (source.weight - weight)
            source.count -= 1
            source.room -= 1
            target.room -= 1
    return expected


cdef void move_single_rows(Descent* descent, Py_ssize_t budget) noexcept nogil:
    """Spends about `budget` steps at most."""
    cdef Cluster* clusters = <Cluster*>allocate(descent.job, descent.k, sizeof(Cluster))
    cdef Py_ssize_t room = descent.rows.data.count
    cdef double expected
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
