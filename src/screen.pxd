from libc.stdint cimport int32_t, uint8_t

from kmeans_c._core.job cimport Job, Scratch
from kmeans_c._core.rows cimport Matrix, Rows
from kmeans_c._core.tiles cimport ROUND_DOWN, ROUND_UP, TINY, Frame, Narrow


cdef enum:
    SMALL_COPY = 1 << 19  # bytes: no more than two threads would need for the largest block


# The rows as the tiles see them: moved to an origin, scaled to about unit length, and narrowed.
cdef struct Screen:
    Job* job
    const Rows* rows
    Frame frame
    bint in_place  # whether the tiles take the stored values as they are
    double stored_scale  # sparse only: for those values
    Narrow copy  # of the first `copied_blocks` dense blocks; the rest are narrowed as they are read
    Py_ssize_t copied_blocks
    uint8_t* copied
    Py_ssize_t batch  # dense rows that are narrowed together
    Scratch words, lengths, offsets
    int32_t* in_order  # 0, 1, 2, ... for a whole block


# One block, in one thread's hands. Its rows are named by their offsets, called ids.
cdef struct Block:
    Py_ssize_t index, first, count
    int thread
    bint whole  # whether every row is narrowed
    Narrow narrow


cdef void open_screen(Job* job, Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil
cdef void open_passing_screen(Job* job, Screen* screen, const Rows* rows, Py_ssize_t k) noexcept nogil
cdef void point_screen(Screen* screen, const Rows* rows, double copy_bytes) noexcept nogil
cdef Block open_block(const Screen* screen, Py_ssize_t index, int thread) noexcept nogil
cdef void narrow_rows(const Screen* screen, Block* block, const int32_t* ids, Py_ssize_t count) noexcept nogil
cdef void narrow_centre(const Screen* screen, const double* centre, const Narrow* out, Py_ssize_t slot,
                        int thread) noexcept nogil
cdef double screen_cycles(const Matrix* data, Py_ssize_t k) noexcept nogil


cdef inline float scaled_low(const Screen* screen, double squared) noexcept nogil:
    """A lower bound, in the screen's units, from a reference distance."""
    return <float>min(squared * screen.frame.scale * screen.frame.scale, 1e36) * ROUND_DOWN - TINY


cdef inline float scaled_high(const Screen* screen, double squared) noexcept nogil:
    return <float>(squared * screen.frame.scale * screen.frame.scale) * ROUND_UP + TINY
