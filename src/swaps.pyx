"""Swaps: dissolve the clusters that are least missed, split those of greatest error, and keep what gains.

The measures of use and of error are those of breathing k-means (Fritzke, 2020).
"""
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from kmeans_c._core.centres cimport Centres, open_centres, place_centre
from kmeans_c._core.descent cimport Descent, Standing, adopt_kept, descend, survey
from kmeans_c._core.job cimport OK, allocate
from kmeans_c._core.reference cimport distance
from kmeans_c._core.rows cimport Row, pass_cycles, prefetch_row, read_row, rows_ahead, weight_of
from kmeans_c._core.sampling cimport uniform
from kmeans_c._core.sums cimport merged_tally
from kmeans_c._core.threads cimport run_tasks
from kmeans_c._core.tiles cimport pieces


cdef enum:
    MOST_SWAPS = 128  # in one trial
    TRIAL_STEPS = 12
    POLE_DRAWS = 4

# Shares of the stake: the gain of a step that ends a trial, of a trial that is kept, and of one that changes much.
cdef double PRECISION = 5e-3, LEAST_GAIN = 1e-3, REAL_GAIN = 1e-2
# The share of the inertia that pays for one trial.
cdef double TRIAL_COST = 1e-4
# A swap rarely gains if the use of the centre removed is more than this many times the error of the cluster split.
cdef double FAIR_PRICE = 2.5
# How far chance, and each earlier try, shift a cluster's place in the queue.
cdef double NOISE = 0.2, FATIGUE = 0.3


# One cluster of the kept partition. Costs are shares of the inertia.
cdef struct Cluster:
    double error
    double use  # what it would cost to give its rows to their rivals
    Py_ssize_t first, end  # among the members
    int32_t neighbour  # the rival of its most central row
    float least  # that row's ratio of errors
    int splits, removals  # that were tried
    double split_odds, removal_odds  # 0 once it is ruled out of this trial


cdef struct Swap:
    int32_t removed, split
    Py_ssize_t pole  # the row towards which the split lies
    double reach  # how far towards it, from 0 to 1


cdef struct Swaps:
    Descent* descent
    uint64_t* state
    Cluster* clusters
    Py_ssize_t* members  # the rows of positive weight, by cluster
    Centres poles  # one for each thread
    Swap chosen[MOST_SWAPS]
    int count
    double clarity  # the least use over the greatest error
    double stake  # a typical cluster's error or use, whichever is less: with many columns, use is tiny


cdef void list_members(Swaps* swaps) noexcept nogil:
    cdef Descent* descent = swaps.descent
    cdef Py_ssize_t i, j, listed = 0
    cdef Cluster* cluster
    cdef Standing standing
    for j in range(descent.k):
        swaps.clusters[j] = Cluster(0, 0, listed, listed, <int32_t>j, INFINITY, 0, 0, 0, 0)
        listed += merged_tally(&descent.iteration.sums, j).count
    for i in range(descent.rows.data.count):
        if weight_of(descent.rows, i) > 0:
            cluster, standing = &swaps.clusters[descent.kept[i]], descent.standings[i]
            cluster.error += standing.error
            cluster.use += standing.rival_error - standing.error
            swaps.members[cluster.end] = i
            cluster.end += 1
            if standing.error < cluster.least * standing.rival_error:
                cluster.least, cluster.neighbour = standing.error / standing.rival_error, standing.rival


cdef bint take_stock(Swaps* swaps) noexcept nogil:
    """Keeps the partition as it stands. Returns false if the search cannot go on."""
    cdef Descent* descent = swaps.descent
    cdef double least_use = INFINITY, most_error = 0
    cdef Py_ssize_t j
    if descent.job.status != OK or not descent.inertia > 0:
        return False
    survey(descent)
    if descent.job.status != OK:
        return False
    list_members(swaps)
    swaps.stake = 0
    for j in range(descent.k):
        swaps.clusters[j].use = max(swaps.clusters[j].use, 1e-12)
        swaps.stake += min(swaps.clusters[j].error, swaps.clusters[j].use) / descent.k
        least_use, most_error = min(least_use, swaps.clusters[j].use), max(most_error, swaps.clusters[j].error)
    swaps.clarity = least_use / most_error
    return True


cdef Py_ssize_t draw_pole(Swaps* swaps, const Cluster* cluster) noexcept nogil:
    """A member, in proportion to its error."""
    cdef double target = uniform(swaps.state) * cluster.error, passed = 0
    cdef Py_ssize_t m = cluster.first
    for m in range(cluster.first, cluster.end):
        passed += swaps.descent.standings[swaps.members[m]].error
        if passed > target:
            break
    return swaps.members[m]


cdef void add_swap(Swaps* swaps, Py_ssize_t removed, Py_ssize_t split) noexcept nogil:
    cdef Cluster* clusters = swaps.clusters
    cdef Py_ssize_t _draw, pole = 0
    # A split towards the cluster that goes would only bring it back.
    for _draw in range(POLE_DRAWS):
        pole = draw_pole(swaps, &clusters[split])
        if swaps.descent.standings[pole].rival != removed:
            break
    # With many columns, a split far from the centre would take the pole alone.
    cdef double reach = uniform(swaps.state) * swaps.stake * swaps.descent.k
    swaps.chosen[swaps.count] = Swap(<int32_t>removed, <int32_t>split, pole, reach)
    swaps.count += 1
    clusters[split].splits += 1
    clusters[removed].removals += 1
    clusters[split].split_odds = clusters[removed].split_odds = clusters[removed].removal_odds = 0
    # Two centres that share one group each look useless, but only one can go.
    clusters[clusters[removed].neighbour].removal_odds = 0


cdef void choose_swaps(Swaps* swaps, int wanted, bint wild) noexcept nogil:
    """Pairs off the best clusters to split and to remove or, if `wild`, nearly any."""
    cdef Cluster* clusters = swaps.clusters
    cdef Py_ssize_t j, split, removed, k = swaps.descent.k
    cdef double noise = 1 if wild else NOISE
    for j in range(k):
        clusters[j].split_odds = clusters[j].error / (
            (1 - noise * uniform(swaps.state)) * (1 + FATIGUE * clusters[j].splits))
        clusters[j].removal_odds = 1 / (
            clusters[j].use * (1 - noise * uniform(swaps.state)) * (1 + FATIGUE * clusters[j].removals))
    swaps.count = 0
    while swaps.count < wanted:
        split = removed = 0
        for j in range(k):
            split = j if clusters[j].split_odds > clusters[split].split_odds else split
        clusters[split].removal_odds = 0
        for j in range(k):
            removed = j if clusters[j].removal_odds > clusters[removed].removal_odds else removed
        if not (clusters[split].split_odds > 0 and clusters[removed].removal_odds > 0):
            return
        if swaps.count and not wild and clusters[removed].use > FAIR_PRICE * clusters[split].error:
            return
        add_swap(swaps, removed, split)


cdef inline double own_distance(const Descent* descent, Py_ssize_t i) noexcept nogil:
    return descent.standings[i].error * descent.kept_inertia / weight_of(descent.rows, i)


cdef void split_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    """Gives the removed cluster's label to the rows beyond the split, in one slice of the members."""
    cdef Swaps* swaps = <Swaps*>context
    cdef Descent* descent = swaps.descent
    cdef Swap swap = swaps.chosen[index % swaps.count]
    cdef Py_ssize_t first = swaps.clusters[swap.split].first + index // swaps.count * descent.rows.block_rows
    cdef Py_ssize_t m, i, end = min(first + descent.rows.block_rows, swaps.clusters[swap.split].end)
    cdef Py_ssize_t ahead = rows_ahead(descent.rows)
    cdef double margin = (1 - swap.reach) * own_distance(descent, swap.pole)
    cdef Row row
    if first < end:
        place_centre(&swaps.poles, thread, read_row(descent.rows, swap.pole, thread))
    for m in range(first, end):
        i = swaps.members[m]
        prefetch_row(descent.rows, swaps.members[min(m + ahead, end - 1)])
        row = read_row(descent.rows, i, thread)
        # That is, nearer to the point `reach` of the way to the pole than to the centre.
        if distance(&row, &swaps.poles, thread) < own_distance(descent, i) + margin:
            descent.kept[i] = swap.removed


cdef void edit_labels(Swaps* swaps) noexcept nogil:
    cdef Descent* descent = swaps.descent
    cdef Py_ssize_t index, m, largest = 0
    cdef Cluster removed, split
    for index in range(swaps.count):
        removed, split = swaps.clusters[swaps.chosen[index].removed], swaps.clusters[swaps.chosen[index].split]
        largest = max(largest, split.end - split.first)
        for m in range(removed.first, removed.end):
            descent.kept[swaps.members[m]] = descent.standings[swaps.members[m]].rival
    run_tasks(descent.job, split_task, swaps, swaps.count * pieces(largest, descent.rows.block_rows),
              2 * pass_cycles(descent.rows) * swaps.count * largest / descent.rows.data.count)


cdef void restore_labels(Swaps* swaps, int32_t j) noexcept nogil:
    cdef Py_ssize_t m
    for m in range(swaps.clusters[j].first, swaps.clusters[j].end):
        swaps.descent.kept[swaps.members[m]] = j


cdef bint try_swaps(Swaps* swaps, double target) noexcept nogil:
    cdef Descent* descent = swaps.descent
    cdef int index
    edit_labels(swaps)
    adopt_kept(descent)
    for index in range(swaps.count):
        restore_labels(swaps, swaps.chosen[index].removed)
        restore_labels(swaps, swaps.chosen[index].split)
    return descend(descent, target, PRECISION * swaps.stake * descent.kept_inertia, TRIAL_STEPS)


cdef bint search_swaps(Descent* descent, uint64_t* state, Effort effort, bint kick) noexcept nogil:
    """Returns whether it ends far from where it began.

    With `kick`, the first swaps are wild, and kept whatever they cost.
    """
    cdef Swaps swaps
    swaps.descent, swaps.state = descent, state
    swaps.clusters = <Cluster*>allocate(descent.job, descent.k, sizeof(Cluster))
    swaps.members = <Py_ssize_t*>allocate(descent.job, descent.rows.data.count, sizeof(Py_ssize_t))
    open_centres(descent.job, &swaps.poles, descent.job.threads, &descent.rows.data)
    cdef int wanted = <int>min(1 + descent.k // 12, MOST_SWAPS - 1)
    cdef double gain, failures = 0, budget = descent.spent + effort.least_steps
    cdef bint changed = False
    if not take_stock(&swaps):
        return False
    # What swaps can gain is in proportion to the stake.
    budget += (effort.most_steps - effort.least_steps) * min(1.25 * descent.k * swaps.stake, 1.0)
    while descent.job.status == OK:
        # Where the groups are clear, every swap is a long shot, and the search soon ends.
        failures += max(1.0, swaps.clarity * swaps.clarity / 4)
        choose_swaps(&swaps, wanted + kick, kick)
        if swaps.count == 0 or failures > effort.patience and not kick or descent.spent >= budget:
            break
        if not try_swaps(&swaps, INFINITY if kick else descent.kept_inertia * (1 - LEAST_GAIN * swaps.stake)):
            wanted = max(1, 2 * wanted // 3)
            continue
        gain = 1 - descent.inertia / descent.kept_inertia
        failures = 0 if kick else max(0.0, failures - gain / TRIAL_COST)
        changed, kick = changed or kick or gain > REAL_GAIN * swaps.stake, False
        if descent.spent >= budget or not take_stock(&swaps):
            return changed
    adopt_kept(descent)
    return changed
