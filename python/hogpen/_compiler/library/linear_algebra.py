"""Products and small systems of equations, in the Python that can be compiled."""

from __future__ import annotations

from typing import Any

import numpy as np

from .registry import replaces


@replaces(np.dot, np.matmul)
def _dot(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    assert b.ndim <= 2 and a.shape[-1] == len(b)
    result = np.zeros(a.shape[:-1] + b.shape[1:], np.result_type(a.dtype, b.dtype))
    for at in range(len(a)):
        if a.ndim > 1:
            result[at] = np.dot(a[at], b)
        else:
            result += a[at] * b[at]
    return result


@replaces(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return np.dot(a, np.transpose(b))


@replaces(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@replaces(np.trace)
def _trace(a: Any, offset: int = 0) -> Any:
    return np.sum(np.diagonal(a, offset))


@replaces(np.cross)
def _cross(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    z = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    if a.shape[-1] == 2:
        return z
    x = a[..., 1] * b[..., 2] - a[..., 2] * b[..., 1]
    return np.stack((x, a[..., 2] * b[..., 0] - a[..., 0] * b[..., 2], z), -1)


@replaces(np.convolve)
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = np.asarray(a), np.asarray(v)
    full = np.zeros(len(a) + len(v) - 1, np.result_type(a.dtype, v.dtype))
    for at in range(len(v)):
        full[at : at + len(a)] += v[at] * a
    short, long = min(len(a), len(v)), max(len(a), len(v))
    if mode == "same":
        return full[(short - 1) // 2 : (short - 1) // 2 + long]
    return full[short - 1 : long] if mode == "valid" else full


@replaces(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    """By Gauss and Jordan's elimination, with partial pivoting."""
    dtype = np.result_type(np.asarray(a).dtype, np.asarray(b).dtype, np.float32)
    a, b = np.array(a, dtype), np.array(b, dtype)
    for column in range(len(a)):
        pivot = column + np.argmax(np.abs(a[column:, column]))
        if a[pivot, column] == 0:
            raise np.linalg.LinAlgError("the matrix is singular")
        a[[column, pivot]], b[[column, pivot]] = a[[pivot, column]], b[[pivot, column]]
        b[column] /= a[column, column]
        a[column] /= a[column, column]
        for row in range(len(a)):
            if row != column:
                b[row] -= a[row, column] * b[column]
                a[row] -= a[row, column] * a[column]
    return b


@replaces(np.linalg.inv)
def _inv(a: Any) -> Any:
    return np.linalg.solve(a, np.eye(len(a), dtype=np.asarray(a).dtype))
