from libc.stdint cimport int32_t

from kmeans_c._core.centres cimport Centres
from kmeans_c._core.job cimport Job, Scratch
from kmeans_c._core.rows cimport Rows


cdef struct Posting:
    double value
    int32_t slot  # of its row in the band


cdef struct Span:
    Py_ssize_t start, end


cdef struct Band:
    const Rows* rows
    Py_ssize_t first, count
    Py_ssize_t width  # the most rows, and the stride of a table of distances
    double* norms  # squared
    double* slabs  # dense rows, transposed SLAB at a time
    Scratch values
    double scale  # unless it is 0, the slabs are float32, twice as wide, and scaled by this
    Scratch singles
    Posting* postings  # sparse rows, by column
    Span* spans  # of each column's postings
    Centres pivots  # for each thread: a sparse row in the form that the reference distance needs


cdef void open_band(Job* job, Band* band, const Rows* rows) noexcept nogil
cdef void load_band(Band* band, Py_ssize_t first) noexcept nogil
cdef void band_distances(Band* band, Py_ssize_t first, Py_ssize_t count, double* out, int thread) noexcept nogil
