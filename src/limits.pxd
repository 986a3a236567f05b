# What both doors to the core hold their callers to, and their defaults.
cdef enum:
    MOST_DENSE_COLUMNS = 1 << 26  # the int16 screen's sums must fit 32 bits
    MOST_SPARSE_COLUMNS = 0x7fffffff
    MOST_CLUSTERS = 1 << 30
    MOST_TRIALS = 4096
    MOST_THREADS = 1024
    DEFAULT_CAP = 256 << 20  # bytes
    DEFAULT_MAX_ITER = 300
    RANDOM_RUNS = 10  # for a start that is not k-means++


cdef extern from *:
    const double LARGEST_NORM "1e288"  # of a centre, squared, which keeps every distance to a row in range finite
    const double DEFAULT_TOL "1e-4"
