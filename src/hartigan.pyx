"""Moves of single rows and of pairs, which count the shift of both means (Hartigan, 1975).

A row pulls its own mean towards itself, so Lloyd's steps keep it where it is even if leaving would lower the
inertia. That matters where clusters are small or columns many.
"""
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres, open_centres, place_centre
from kmeans_c._core.descent cimport Descent, Standing, adopt_kept, land, survey
from kmeans_c._core.job cimport OK, allocate
from kmeans_c._core.reference cimport distance
from kmeans_c._core.rows cimport Row, read_row, weight_of
from kmeans_c._core.sums cimport merged_tally


cdef enum:
    WAVERERS = 3


cdef struct Waverer:
    Py_ssize_t row
    double loss  # were it to move alone


cdef struct Cluster:
    bint touched
    int listed
    Waverer waverers[WAVERERS]  # the rows that would lose least, in order
    Py_ssize_t spare, room  # rows that it could give up, and moves that it may yet take part in


cdef inline double error_moved(const Descent* descent, double error, double mass, double weight) noexcept nogil:
    """What a row of this error adds to a cluster that it joins or, with its weight negated, takes from its own."""
    cdef double grown = mass + weight
    if not descent.rows.data.cosine:
        return error * mass / grown
    cdef double squared = grown * grown + mass * error * descent.inertia * (-1 if weight > 0 else 1)
    return 2 * error * mass / (grown + sqrt(max(squared, 0.0)))


cdef inline void note_waverer(Cluster* cluster, Waverer waverer) noexcept nogil:
    cdef int at = cluster.listed
    cluster.listed = min(at + 1, WAVERERS)
    while at > 0 and waverer.loss < cluster.waverers[at - 1].loss:
        if at < WAVERERS:
            cluster.waverers[at] = cluster.waverers[at - 1]
        at -= 1
    if at < WAVERERS:
        cluster.waverers[at] = waverer


cdef double pair_gain(const Descent* descent, Centres* pivot, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
    """Two rows move as their mean would, whose errors are theirs less their own scatter."""
    cdef const double* masses = descent.iteration.sums.masses
    cdef Standing a = descent.standings[one], b = descent.standings[other]
    cdef double weight = weight_of(descent.rows, one) + weight_of(descent.rows, other)
    place_centre(pivot, 0, read_row(descent.rows, one, 0))
    cdef Row row = read_row(descent.rows, other, 0)
    cdef double scatter = distance(&row, pivot, 0) / descent.inertia * (
        weight_of(descent.rows, one) / weight * weight_of(descent.rows, other))
    cdef double saved = error_moved(descent, <double>a.error + b.error - scatter, masses[descent.kept[one]], -weight)
    cdef double added = error_moved(descent, <double>a.rival_error + b.rival_error - scatter, masses[a.rival], weight)
    return saved - added if 2 > saved > added * (1 + 1e-6) > 0 else 0


cdef double move_pair(Descent* descent, Cluster* clusters, Centres* pivot, Py_ssize_t source) noexcept nogil:
    """Moves two rows that gain only together, if no other move touches their clusters. Returns the gain."""
    cdef Cluster* cluster = &clusters[source]
    cdef Py_ssize_t first, second, one, other
    cdef int32_t target
    cdef double gain
    for second in range(cluster.listed if cluster.spare >= 2 and not cluster.touched else 0):
        for first in range(second):
            one, other = cluster.waverers[first].row, cluster.waverers[second].row
            target = descent.standings[one].rival
            if target != descent.standings[other].rival or clusters[target].touched:
                continue
            gain = pair_gain(descent, pivot, one, other)
            if gain > 0:
                descent.kept[one] = descent.kept[other] = target
                cluster.touched = clusters[target].touched = True
                return gain
    return 0


cdef double edit_labels(Descent* descent, Cluster* clusters, Centres* pivot, Py_ssize_t room) noexcept nogil:
    """Moves each row that would gain alone, then some pairs. Returns the gains' sum, as a share of the inertia."""
    cdef const double* masses = descent.iteration.sums.masses
    cdef Py_ssize_t i, j, source, target
    cdef double weight, saved, added, expected = 0
    for j in range(descent.k):
        clusters[j].spare, clusters[j].room = merged_tally(&descent.iteration.sums, j).count - 1, room
        clusters[j].touched, clusters[j].listed = False, 0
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
            clusters[source].touched = clusters[target].touched = True
        # A partner can make up for little more than this.
        elif weight > 0 and added - saved < 2 * weight * (saved / masses[source] + added / masses[target]):
            note_waverer(&clusters[source], Waverer(i, added - saved))
    for j in range(0 if descent.rows.data.cosine else descent.k):
        expected += move_pair(descent, clusters, pivot, j)
    return expected


cdef void move_single_rows(Descent* descent, Py_ssize_t budget, double least_gain) noexcept nogil:
    """Spends about `budget` steps at most, and ends on a round that promises less than `least_gain`."""
    cdef Cluster* clusters = <Cluster*>allocate(descent.job, descent.k, sizeof(Cluster))
    cdef Py_ssize_t room = descent.rows.data.count
    cdef double expected
    cdef Centres pivot
    if budget:
        open_centres(descent.job, &pivot, 1, &descent.rows.data)
        land(descent)
    budget += descent.spent
    while descent.job.status == OK and descent.spent < budget and descent.inertia > 0:
        survey(descent)
        expected = edit_labels(descent, clusters, &pivot, room) if descent.job.status == OK else 0
        if expected == 0:
            return
        adopt_kept(descent)
        if expected < least_gain:
            return
        # Moves made at once can cancel each other, unless no two touch one cluster.
        if descent.inertia > descent.kept_inertia * (1 - expected / 4):
            room = 1
