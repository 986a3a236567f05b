from libc.stdint cimport int32_t, uint32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Scratch
from kmeans_c._core.screen cimport Block, Screen
from kmeans_c._core.tiles cimport Narrow, Ranking


# Centres as the tiles see them, and each thread's room to screen a panel against them.
cdef struct Packed:
    const Screen* screen
    Centres* centres
    Narrow narrow
    int32_t* order  # the centre in each slot, or NULL if they are in their own order
    int32_t* slots  # its inverse
    double* inverses  # sparse only: from a centre to its direction
    Scratch panel, scores, dots


cdef void open_packed(Packed* packed, const Screen* screen, Centres* centres) noexcept nogil
cdef void group_close_centres(Packed* packed, Py_ssize_t group_size) noexcept nogil
cdef void pack(Packed* packed) noexcept nogil
cdef uint32_t screen_panel(const Packed* packed, const Block* block, const int32_t* ids, Py_ssize_t count,
                           int first, int k, float* scores, Ranking* ranking) noexcept nogil


cdef inline int32_t slot_of(const Packed* packed, int32_t centre) noexcept nogil:
    return centre if packed.order == NULL else packed.slots[centre]
