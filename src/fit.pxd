from kmeans_c._core.job cimport Job, Status
from kmeans_c._core.rows cimport Matrix
from kmeans_c._core.runs cimport Model, Options

cdef Status fit(Job* job, const Matrix* data, const Options* options, Model* model) noexcept nogil
cdef Status seed(Job* job, const Matrix* data, const Options* options, int trials, Py_ssize_t* chosen) noexcept nogil
