"""Copies observations from a simulator's arrays into the trainer's memory on the same GPU."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any

import numpy as np

from .arrays import Arrays
from .errors import RefusalError
from .spaces import Path, Tree, leaves, pick, place


class _Handle(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 64),)


class _Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_dimensions_type_shape_strides", ctypes.c_uint64 * 4),
        ("byte_offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class SharedMemory:
    """Another process's memory on a GPU.

    It starts CUDA only when it is first written, as the user's module may choose the devices.
    """

    def __init__(self, gpu: int, handle: list[int]) -> None:
        self._gpu = gpu
        self._handle = _Handle(tuple(handle))
        self._context = ctypes.c_void_p()
        self._address = ctypes.c_uint64()

    @functools.cached_property
    def _driver(self) -> ctypes.CDLL:
        return ctypes.CDLL("libcuda.so.1")

    def _call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise RefusalError(
                f"its observations cannot be shared on the GPU, as {function} gave CUDA's error "
                f"{status}; use learn.env_device=cpu"
            )

    def write(self, offset: int, array: Any) -> None:
        """Returns when it is done. The array is dense."""
        if not self._address:
            self._call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), self._gpu)
        self._call("cuCtxPushCurrent_v2", self._context)
        if not self._address:
            self._call("cuIpcOpenMemHandle_v2", ctypes.byref(self._address), self._handle, 1)
        # Its library makes the default stream, which is number 1, wait for its values.
        capsule = array.__dlpack__(stream=1)
        tensor = _open_capsule(capsule, b"dltensor").contents
        ends = (self._address.value + offset, tensor.data + tensor.byte_offset, array.nbytes)
        self._call("cuMemcpyDtoD_v2", *map(ctypes.c_uint64, ends))
        self._call("cuStreamSynchronize", None)
        self._call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


class GpuRows:
    """Makes the rows that ObservationEncoder would, for the nth table in `memory`."""

    def __init__(self, memory: SharedMemory, nth: int, setup: dict[str, Any]) -> None:
        self._memory = memory
        self._nth = nth
        self._arrays = Arrays(setup["arrays"])
        self._count: int = setup["count"]
        self._leaves = list(leaves(setup["spaces"]["observations"]))
        self._places: list[dict[str, Any]] = setup["gpu_rows"]["places"]

    def _checked(self, batch: Any, path: Path, leaf: Tree) -> Any:
        array, wanted = pick(batch, path), (self._count, *leaf["shape"])
        if (shape := tuple(getattr(array, "shape", ()))) != wanted:
            raise RefusalError(
                f"it gave observations of shape {shape}{place(path)}, but its space makes {wanted}"
            )
        # Checking the values of a wider type would stall the GPU.
        if leaf.get("bytes") and array.dtype.itemsize != 1:
            raise RefusalError(
                f"it gave observations of type {array.dtype}{place(path)}, but its space has "
                f"{leaf['dtype']}"
            )
        return array

    def _part(self, batch: Any, how: dict[str, Any]) -> Any:
        library = self._arrays.library
        array = self._checked(batch, *self._leaves[how["leaf"]])
        if how["channels_last"]:
            array = library.moveaxis(array, -1, -3)
        array = self._arrays.dense(array, library.uint8 if how["bytes"] else library.float32)
        return array if how["scale"] == 1 else array * how["scale"]

    def _joined(self, parts: list[Any]) -> Any:
        library, columns = self._arrays.library, []
        for part in parts:
            columns.append(part.reshape(-1).view(library.uint8).reshape(self._count, -1))
            if padding := -math.prod(columns[-1].shape[1:]) % 4:
                columns.append(self._arrays.dense(np.zeros((self._count, padding)), library.uint8))
        return library.concatenate(columns, axis=1)

    def write_batch(self, batch: Any) -> None:
        parts = [self._part(batch, how) for how in self._places]
        rows = parts[0] if len(parts) == 1 else self._joined(parts)
        self._memory.write(self._nth * rows.nbytes, rows)
