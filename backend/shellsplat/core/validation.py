"""Checks on versions and arrays from files."""

from shellsplat.core.arrays import Array

_LARGEST = 100  # no length in metres, nor any other stored float, comes near it


def check_version(version: object, current: int) -> None:
    if type(version) is not int or version < 1:
        raise ValueError("it has no format version")
    if version > current:
        raise ValueError(f"it has format version {version}, and this release reads up to {current}; update Shellsplat")


def check_shape(name: str, array: Array, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"its {name} have shape {array.shape} instead of {shape}")


def row_count(array: Array) -> int:
    """Like `len`, for an array from a file, which may be a scalar."""
    if not array.ndim:
        raise ValueError("it has a single value in place of an array")
    return len(array)


def check_array(name: str, array: Array, *shape: int) -> None:
    check_shape(name, array, *shape)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"its {name} are not numbers")
    if array.dtype.kind == "f" and array.size and not -_LARGEST < array.min() <= array.max() < _LARGEST:
        raise ValueError(f"its {name} are not all finite and of a human size")
