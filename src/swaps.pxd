from libc.stdint cimport uint64_t

from kmeans_c._core.descent cimport Descent

cdef bint search_swaps(Descent* descent, uint64_t* state, Py_ssize_t budget, bint kick) noexcept nogil
