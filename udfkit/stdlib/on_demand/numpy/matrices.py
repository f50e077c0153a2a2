"""Constant arrays of two dimensions: tables to look up, and weights to multiply by."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from udfkit.lower import compile_time, decline, inside, refuse
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, Value
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.lists import position
from udfkit.stdlib.on_demand.numpy import loops
from udfkit.stdlib.on_demand.numpy.values import FORMS, as_class, class_of, promoted, strong

__udfkit_unchecked__ = True


def _is_matrix(value: Value) -> bool:
    found: Any = value.type.value if isinstance(value.type, Const) else None
    is_array = type(found) is np.ndarray and found.ndim == 2 and min(found.shape) > 0
    return is_array and found.flags.c_contiguous and found.dtype.type in FORMS


def _for_matrix(*targets: Any, at: int = 0) -> Any:
    """Implement the calls whose argument at this place is such an array."""

    def register(function: Any) -> Any:
        @special(*targets, fold=False, first=True)
        def handler(code: Any, /, *args: Value) -> Any:
            is_taken = len(args) == function.__code__.co_argcount and _is_matrix(args[at])
            return code.invoke(function, *args) if is_taken else None

        return function

    return register


_cells = compile_time(lambda matrix: matrix.reshape(-1))


def _place(index: Any, size: int) -> int:
    if not isinstance(index, int | np.integer) or isinstance(index, bool):
        refuse("an array of two dimensions is indexed by other than `[i]`, `[i, ...]` or `[:, j]`")
    return position(word(index), size)


@_for_matrix(len)
def length(matrix: Any) -> int:
    return matrix.shape[0]


def _row(matrix: Any, at: int) -> Any:
    return _cells(matrix)[at * matrix.shape[1] : (at + 1) * matrix.shape[1]]


@_for_matrix(iter)
def rows(matrix: Any) -> Iterator[Any]:
    for at in range(len(matrix)):
        yield _row(matrix, at)


@_for_matrix(operator.getitem)
def get_item(matrix: Any, index: Any) -> Any:
    height, width = matrix.shape
    if not isinstance(index, tuple):
        return _row(matrix, _place(index, height))
    if len(index) != 2 or isinstance(index[1], list | np.ndarray):
        refuse("an array of two dimensions is given other than two plain indices")
    down, across = index
    if isinstance(down, slice):
        return _cells(matrix)[_place(across, width) :: width][down]
    return _row(matrix, _place(down, height))[across]


def _product(matrix: Any, vector: Any, is_transposed: bool) -> Any:
    items, cells = strong(vector), _cells(matrix)
    cls = class_of(cells)
    if promoted(cls, class_of(items)) is not cls or min(matrix.shape) == 1:
        refuse("a matrix is multiplied by a wider dtype, or is just one row or column")
    if len(items) != matrix.shape[not is_transposed]:
        raise ValueError
    if inside(items).step != 1:
        decline()  # `dot` and `@` then take different ways.
    return loops.matrix_product(cells, matrix.shape, as_class(items, cls), is_transposed)


@_for_matrix(operator.matmul, np.matmul, np.dot, np.ndarray.dot)
def matrix_by_vector(matrix: Any, vector: Any) -> Any:
    return _product(matrix, vector, False)


@_for_matrix(operator.matmul, np.matmul, np.dot, np.ndarray.dot, at=1)
def vector_by_matrix(vector: Any, matrix: Any) -> Any:
    return _product(matrix, vector, True)
