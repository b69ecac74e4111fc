"""Synthetic phone captures: a person in a noisy room, at any angle and in any unit."""

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.scene import transformed


def blobs(random, points, size, color, opacity=(0.2, 1), normal=None):
    """Gaussians of uneven size and colour, which lie flat if they have a normal."""
    count = len(points)
    scales = size * np.exp(random.normal(0, 0.45, (count, 3)))
    quats = normalized(random.normal(size=(count, 4)))
    if normal is not None:
        scales[:, 2] *= 0.2
        lying = rotations.between(np.array([0, 0, 1.0]), normal + random.normal(0, 0.1, (count, 3)))
        quats = rotations.multiply(lying, rotations.about(2, random.uniform(0, 360, count)))
    colors = color + random.normal(0, 0.04, (count, 3)) + 0.08 * np.sin(points @ random.normal(0, 6, 3))[:, None]
    columns = (points, quats, scales, random.uniform(*opacity, count), colors.clip(0, 1))
    return Gaussians(*(np.ascontiguousarray(column, np.float32) for column in columns))


def box(random, low, high, count, noise=0.004):
    """The six faces of a box."""
    low, high = np.array(low, float), np.array(high, float)
    areas = np.prod(high - low) / (high - low)
    normals = np.eye(3)[random.choice(3, count, p=areas / areas.sum())]
    points = np.where(
        normals, np.where(random.random((count, 1)) < 0.5, low, high), random.uniform(low, high, (count, 3))
    )
    points += normals * random.normal(0, noise, (count, 1))
    return blobs(random, points, 0.8 * np.sqrt(2 * areas.sum() / count), random.uniform(0.1, 0.9, 3), normal=normals)


def table(random, x, y, count, half=0.45, top=0.75):
    legs = [(x + i * (half - 0.03), y + j * (half - 0.03)) for i in (-1, 1) for j in (-1, 1)]
    parts = [box(random, (a - 0.02, b - 0.02, 0), (a + 0.02, b + 0.02, top), count // 10) for a, b in legs]
    slab = box(random, (x - half, y - half, top - 0.04), (x + half, y + half, top), 6 * count // 10)
    return Gaussians.concatenate([slab, *parts])


def chair(random, x, y, count, top=0.45):
    """It faces -Y."""
    back = box(random, (x - 0.22, y + 0.19, top), (x + 0.22, y + 0.22, top + 0.45), count // 3)
    return Gaussians.concatenate([table(random, x, y, 2 * count // 3, 0.22, top), back])


def floor(random, count, radius, noise):
    """Densest under the person, as the camera saw it most."""
    distances = radius * random.random(count) ** 0.8
    angles = random.uniform(0, 2 * np.pi, count)
    heights = noise * random.standard_t(5, count)
    points = np.column_stack([distances * np.cos(angles), distances * np.sin(angles), heights])
    size = 1.6 * radius / np.sqrt(count) * (0.3 + distances[:, None] / radius)
    return blobs(random, points, size, random.uniform(0.15, 0.8, 3), normal=np.array([0, 0, 1.0]))


def room(random, count, outdoors=False):
    """A floor at z = 0, with walls or a sky, furniture and floaters. The origin is left free."""
    noise = random.uniform(0.002, 0.008)
    parts = [floor(random, 35 * count // 100, 8 if outdoors else 2.5, noise)]
    if outdoors:
        sky = 60 * normalized(random.normal(size=(4 * count // 10, 3)))
        parts.append(blobs(random, sky, 200 / np.sqrt(len(sky)), np.array([0.6, 0.7, 0.9])))
    else:
        low = -random.uniform(1.0, 3.5, 2)
        high = random.uniform(1.6, 4, 2)
        parts.append(box(random, (*low, 0), (*high, 2.7), 4 * count // 10, 2 * noise))
    turn = random.uniform(0, 2 * np.pi)
    (a, b), (c, d), (e, f) = (
        r * np.array([np.cos(turn + k), np.sin(turn + k)]) for r, k in ((1.6, 0), (1.3, 2), (1.7, 4))
    )
    parts.append(table(random, a, b, 8 * count // 100))
    parts.append(chair(random, c, d, 5 * count // 100))
    parts.append(box(random, (e - 0.3, f - 0.3, 0), (e + 0.3, f + 0.3, 1.9), count // 10))
    dust = random.uniform((-2.5, -2.5, -0.3), (2.5, 2.5, 2.7), (count // 100, 3))
    clumps = np.repeat(dust[:20], count // 2000, axis=0)
    parts.append(blobs(random, dust, 0.015, np.full(3, 0.6), (0.02, 0.4)))
    parts.append(blobs(random, clumps + random.normal(0, 0.03, clumps.shape), 0.01, np.full(3, 0.7), (0.02, 0.4)))
    parts.append(blobs(random, dust[-30:], 0.4, np.full(3, 0.8), (0.02, 0.15)))
    return Gaussians.concatenate(parts)


def similarity(random, scale=None):
    matrix = np.eye(4)
    scale = scale or 10 ** random.uniform(-1.5, 3)
    matrix[:3, :3] = scale * rotations.to_matrices(normalized(random.normal(size=4)))
    matrix[:3, 3] = scale * random.normal(0, 3, 3)
    return matrix


def capture(person, others, matrix):
    """All moved by the matrix. The attribute `anchors` is each Gaussian's row, and the person's come first."""
    moved = transformed(Gaussians.concatenate([person, *others]), matrix)
    columns = {name: column.astype(np.float32) for name, column in moved.columns().items()}
    return Gaussians.from_columns(columns | {"anchors": np.arange(len(moved), dtype=np.int32)})
