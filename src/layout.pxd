from kmeans_c._core.job cimport Job, Status


cdef struct Copy:
    const char* source
    Py_ssize_t row_step, column_step  # in bytes
    char* out
    Py_ssize_t count, columns, value_size


cdef Status copy_rows(Job* job, Copy copy) noexcept nogil
