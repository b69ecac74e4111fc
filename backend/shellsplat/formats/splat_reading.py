"""What all readers of splats share, and the reader of SPZ."""

import gzip
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot
from shellsplat.core.files import library_errors
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.harmonics import COUNTS, inverted, own_frame_attributes
from shellsplat.formats.splats import from_harmonics
from shellsplat.formats.textured_mesh import FROM_Y_UP, Contents, transformed_points

MAX_GAUSSIANS = 10_000_000
BATCH = 1 << 15  # Gaussians that are decoded at a time, so that no second copy of them all is held
_MIN_SCALE = 1e-9
_SIMILAR = 1e-3
_SPZ_HEADER = struct.Struct("<4sIIBBBx")
_SPZ_MAGIC = b"NGSP"
_SPZ_VERSIONS = (2, 3, 4)
_SPZ_ANTIALIASED = 1


class Batch(NamedTuple):
    """Gaussians as a file has them, in its axes."""

    means: Array  # [N, 3]
    quats: Array  # [N, 4] (w, x, y, z), of any length
    scales: Array  # [N, 3]
    opacities: Array  # [N]
    colors: Array  # [N, 3]
    harmonics: Array  # [N, K, 3]


def check_gaussian_count(count: int) -> None:
    if count > MAX_GAUSSIANS:
        raise ValueError(f"it has {count:,} Gaussians, and the limit is {MAX_GAUSSIANS:,}")


def batch_rows(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BATCH, count)) for start in range(0, count, BATCH))


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits))


def gathered(batches: Iterable[Batch], count: int, matrix: Array) -> Gaussians:
    """At most `count` Gaussians, moved by a similarity. Those that have no place, size or colour are left out."""
    columns: dict[str, Array] = {}
    filled = 0
    for batch in batches:
        gaussians = transformed_splats(_sound(batch), matrix)
        for name, values in gaussians.columns().items():
            if name not in columns:
                columns[name] = np.zeros((count, *values.shape[1:]), values.dtype)
            columns[name][filled : filled + len(values)] = values
        filled += len(gaussians)
    if not filled:
        raise ValueError("it has no Gaussians" + (" whose numbers are finite" if count else ""))
    return Gaussians.from_columns({name: values[:filled] for name, values in columns.items()})


def _sound(batch: Batch) -> Gaussians:
    means, quats, scales, opacities, colors, harmonics = (np.ascontiguousarray(each, np.float32) for each in batch)
    squares = dot(quats, quats)
    is_sound = np.isfinite(dot(means, means) + dot(scales, scales) + dot(colors, colors) + squares + opacities)
    quats = np.where((is_sound & (squares > 0))[:, None], quats, rotations.IDENTITY.astype(np.float32))
    quats /= np.sqrt(dot(quats, quats))[:, None]
    if not np.isfinite(harmonics.sum()):
        harmonics = np.nan_to_num(harmonics, posinf=0, neginf=0)
    attributes = own_frame_attributes(harmonics, quats) if harmonics.shape[1] else {}
    gaussians = Gaussians(means, quats, np.abs(scales).clip(_MIN_SCALE), opacities.clip(0, 1), colors, attributes)
    return gaussians if is_sound.all() else gaussians[is_sound]


def transformed_splats(gaussians: Gaussians, matrix: Array) -> Gaussians:
    """By a similarity [4, 4], which may mirror them."""
    size = np.cbrt(np.linalg.det(matrix[:3, :3]))
    if not (size != 0 and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T / size**2, np.eye(3), atol=_SIMILAR)):
        raise ValueError("its splats are scaled unevenly")
    turn = rotations.left_matrix(rotations.from_matrices(matrix[:3, :3] / size)).astype(np.float32)
    moved = gaussians.moved(transformed_points(gaussians.means, matrix.astype(np.float32)), gaussians.quats @ turn)
    attributes = {**moved.attributes, **inverted(moved.attributes)} if size < 0 else moved.attributes
    return replace(moved, scales=gaussians.scales * np.float32(abs(size)), attributes=attributes)


def read_spz(path: Path) -> Contents:
    import gsply

    with path.open("rb") as file:
        header = file.read(_SPZ_HEADER.size)
    if not header.startswith(_SPZ_MAGIC):  # before version 4, the header is compressed too
        with library_errors("it is cut short"), gzip.open(path) as unzipped:
            header = unzipped.read(_SPZ_HEADER.size)
    if len(header) < _SPZ_HEADER.size or not header.startswith(_SPZ_MAGIC):
        raise ValueError("it has no SPZ header")
    _, version, count, degree, _, flags = _SPZ_HEADER.unpack(header)
    if version not in _SPZ_VERSIONS:
        raise ValueError(f"it is of version {version}, and only {_SPZ_VERSIONS[0]} to {_SPZ_VERSIONS[-1]} are known")
    if degree >= len(COUNTS):
        raise ValueError(f"its harmonics are of degree {degree}, and the limit is {len(COUNTS) - 1}")
    check_gaussian_count(count)
    with library_errors("it is damaged or cut short"):
        data = gsply.read_spz(path)
    harmonics = data.shN if degree else np.empty((count, 0, 3))
    batches = (
        Batch(
            data.means[rows],
            data.quats[rows],
            np.exp(data.scales[rows]),
            sigmoid(data.opacities[rows]),
            from_harmonics(data.sh0[rows]),
            harmonics[rows],
        )
        for rows in batch_rows(count)
    )
    return Contents(gathered(batches, count, FROM_Y_UP), antialiased=bool(flags & _SPZ_ANTIALIASED))
