# cython: language_level=3
"""Product quantisation: a vector is cut into parts, and each part is stored as the number of its nearest centre."""
import numpy as np

from libc.stdint cimport int32_t

from kmeans_c.cython_api cimport OK, Options, default_options, fit_dense_f32, nearest_dense_f32, status_text


cdef int check(int status) except -1:
    if status != OK:
        raise ValueError(status_text(status).decode())
    return 0


def split(vectors, parts):
    return np.ascontiguousarray(np.split(np.asarray(vectors), parts, axis=1), np.float32)


def train(vectors, int parts, int k, int seed=0):
    """The codebooks: k centres for each part."""
    cdef const float[:, :, ::1] pieces = split(vectors, parts)
    cdef float[:, :, ::1] codebooks = np.empty((parts, k, pieces.shape[2]), np.float32)
    cdef Options options
    cdef int part, status
    check(default_options(&options, sizeof(options)))
    options.seed = seed
    for part in range(parts):
        with nogil:
            status = fit_dense_f32(&pieces[part, 0, 0], pieces.shape[1], pieces.shape[2], NULL, k, NULL, &options,
                                   &codebooks[part, 0, 0], NULL, NULL)
        check(status)
    return np.asarray(codebooks)


def encode(vectors, const float[:, :, ::1] codebooks):
    """For each vector and part, the number of the nearest centre."""
    cdef const float[:, :, ::1] pieces = split(vectors, codebooks.shape[0])
    cdef int32_t[:, ::1] codes = np.empty((pieces.shape[0], pieces.shape[1]), np.int32)
    cdef int part, status
    if pieces.shape[2] != codebooks.shape[2]:
        raise ValueError("The vectors are not as long as those that the codebooks were trained on.")
    for part in range(pieces.shape[0]):
        with nogil:
            status = nearest_dense_f32(&pieces[part, 0, 0], pieces.shape[1], pieces.shape[2], codebooks.shape[1],
                                       &codebooks[part, 0, 0], NULL, &codes[part, 0], NULL)
        check(status)
    return np.asarray(codes).T
