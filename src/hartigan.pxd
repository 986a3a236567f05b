from kmeans_c._core.descent cimport Descent

cdef void move_single_rows(Descent* descent, Py_ssize_t budget, double least_gain) noexcept nogil
