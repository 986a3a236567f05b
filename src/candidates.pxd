from libc.stdint cimport int32_t, uint32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Scratch
from kmeans_c._core.packing cimport Packed
from kmeans_c._core.sampling cimport Sampler
from kmeans_c._core.screen cimport Screen


cdef enum:
    MOST_AHEAD = 64


cdef struct Proposal:
    Py_ssize_t row
    double odds  # when it was drawn
    int32_t slot  # among the screened centres, or -1


cdef struct Candidates:
    const Screen* screen
    Sampler* sampler
    int trials
    Py_ssize_t* rows  # this round's
    int32_t* slots  # where those lie among the centres
    double* hopes  # for each: the most that it could gain
    uint32_t* closer  # for each panel and candidate: the rows that it might win
    float* limits  # for each row: the distance that would win it, in the screen's units and rounded up
    Centres centres

    Proposal queue[MOST_AHEAD]  # for later rounds
    int queued
    double last_total  # of the odds
    Packed packed
    int fresh  # centres that this round must screen
    float* scores  # for each panel and centre; NULL if they are not kept between rounds
    float* weights  # over `weight_unit`, rounded up; NULL for all ones
    double weight_unit
    Scratch lane_gains
    double* block_gains  # for each block and candidate


cdef void open_candidates(Candidates* candidates, const Screen* screen, Sampler* sampler, Py_ssize_t k, int trials,
                          double table_bytes) noexcept nogil
cdef void draw_candidates(Candidates* candidates, double total, Py_ssize_t rounds_left) noexcept nogil
cdef void screen_candidates(Candidates* candidates) noexcept nogil
