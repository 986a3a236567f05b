"""Rows and weights that must be refused, each under the words that the error must have."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
from oracle import blobs
from scipy import sparse

X = blobs(100, 2, 3)
DAYS = [datetime.date(2020, 1, 1 + i % 28) for i in range(100)]


def holding(value, rows=X, at=(57, 1)):
    rows = rows.astype(rows.dtype if isinstance(value, float) else object)
    rows[at] = value
    return rows


def damaged(form, part, at, value):
    matrix = form(X)
    getattr(matrix, part)[at] = value
    return matrix


BAD_ROWS = {
    "NaN in row 57, column 'income'": pd.DataFrame(holding(np.nan), columns=["age", "income"]),
    "NaN.* in row 2, column 'b'": pd.DataFrame({"a": [1, 2, 3], "b": pd.array([1, 2, None], "Int64")}),
    "NaN.* in row 1, column 'b'": pd.DataFrame({"a": [1, 2, 3], "b": pd.array([True, None, False], "boolean")}),
    "NaN in row 0, column 'b'": pl.DataFrame({"a": [1.0, 2, 3], "b": [None, 1, 2]}),
    "NaN in row 57, column 1": holding(None),
    "infinity.* in row 57, column 1": holding(np.inf, X.astype(np.float16)),
    "masked value in row 57, column 1": np.ma.masked_invalid(holding(np.nan)),
    "masked value in row 5, column 0": list(np.ma.masked_equal(holding(-999.0, X, (5, 0)), -999)),
    "text in row 57, column 1: '1.5'": holding("1.5"),
    "text in row 1, column 1: 'x'": [[1, 2], [3, "x"], [5, 6]],
    "text in row 0, column 'city'": pd.DataFrame({"a": X[:, 0], "city": "Oslo"}),
    "text in row 0, column 'zip'": pl.DataFrame({"a": X[:, 0], "zip": ["0150"] * 100}),
    "date or time in column 'day'": pd.DataFrame({"a": X[:, 0], "day": pd.to_datetime(DAYS)}),
    "date or time.* column 'utc'": pd.DataFrame({"a": X[:, 0], "utc": pd.to_datetime(DAYS, utc=True)}),
    "date or time in column 'when'": pl.DataFrame({"a": X[:, 0], "when": DAYS}),
    "Complex data not supported": X + 1j,
    "Complex data not": sparse.csr_array(X + 1j),
    "Complex data": holding(1j),
    "too large for float64": holding(10**400),
    "structured array": np.zeros(5, "f8,f8"),
    r"0 sample\(s\)": X[:0],
    r"0 feature\(s\)": X[:, :0],
    "got 1D array.* Reshape your data": X[:, 0],
    "got 3D array": X[None],
    "rows differ in length": [[1, 2], [3], [4, 5]],
    "the limit is 67,108,864": np.broadcast_to(0.0, (3, 2**40)),
    "the limit is 2,147,483,647": sparse.csr_array((3, 2**40)),
}
BAD_WEIGHTS = {
    "Negative values.* row 7": holding(-1.0, np.ones(100), 7),
    "sample_weight has NaN in row 7": holding(np.nan, np.ones(100), 7),
    "sample_weight has infinity.* in row 7": holding(np.inf, np.ones(100), 7),
    "sample_weight has a masked value in row 7": np.ma.masked_equal(np.arange(100), 7),
    "sample_weight has text in row 7": holding("heavy", np.ones(100), 7),
    "weight.* zero": np.zeros(100),
    r"\(99,\), expected \(100,\)": np.ones(99),
    r"\(100, 2\), expected \(100,\)": np.ones((100, 2)),
}
