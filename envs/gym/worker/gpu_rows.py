"""Copies observations from a simulator's arrays into the trainer's memory on the same GPU."""

from __future__ import annotations

import ctypes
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
    """Another process's memory on a GPU."""

    def __init__(self, gpu: int, handle: list[int]) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        context, address = ctypes.c_void_p(), ctypes.c_uint64()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), gpu)
        self._call("cuCtxSetCurrent", context)
        self._call("cuIpcOpenMemHandle_v2", ctypes.byref(address), _Handle(tuple(handle)), 1)
        self._address = address.value

    def _call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise RefusalError(
                f"its observations cannot be shared on the GPU, as {function} gave CUDA's error "
                f"{status}; use learn.env_device=cpu"
            )

    def write(self, offset: int, array: Any) -> None:
        """Returns when it is done. The array is dense."""
        # Its library makes the default stream wait for its values.
        capsule = array.__dlpack__()
        tensor = _open_capsule(capsule, b"dltensor").contents
        ends = (self._address + offset, tensor.data + tensor.byte_offset, array.nbytes)
        self._call("cuMemcpyDtoD_v2", *map(ctypes.c_uint64, ends))
        self._call("cuStreamSynchronize", None)


class GpuRows:
    """Makes the rows that models/observation_encoder.cc would, for the nth table in `memory`."""

    def __init__(
        self, memory: SharedMemory, nth: int, arrays: Arrays, setup: dict[str, Any]
    ) -> None:
        self._memory = memory
        self._nth = nth
        self._arrays = arrays
        self._count: int = setup["count"]
        self._leaves = list(leaves(setup["spaces"]["observations"]))
        self._places: list[dict[str, Any]] = setup["gpu_rows"]["places"]

    def _checked(self, batch: Any, path: Path, leaf: Tree) -> Any:
        array, wanted = pick(batch, path), (self._count, *leaf["shape"])
        if (shape := tuple(getattr(array, "shape", ()))) != wanted:
            raise RefusalError(
                f"it gave observations of shape {shape}{place(path)}, but its space makes {wanted}"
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
            columns.append(part.reshape(self._count, -1).view(library.uint8))
            if padding := -math.prod(columns[-1].shape[1:]) % 4:
                columns.append(self._arrays.dense(np.zeros((self._count, padding)), library.uint8))
        return library.concatenate(columns, axis=1)

    def write_batch(self, batch: Any) -> None:
        parts = [self._part(batch, how) for how in self._places]
        rows = parts[0] if len(parts) == 1 else self._joined(parts)
        self._memory.write(self._nth * rows.nbytes, rows)
