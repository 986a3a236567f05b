from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.screen cimport Screen

cdef Matrix condense(const Screen* screen, const Matrix* sample, Py_ssize_t count) noexcept nogil
