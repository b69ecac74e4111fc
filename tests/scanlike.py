"""Gaussians and avatars with what scans have, and harmonics by SciPy to judge ours by."""

from dataclasses import replace

import numpy as np
from scipy.special import sph_harm_y

from shellsplat import Gaussians
from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import normalized


def added_colors(coefficients, directions):
    """[N, 3] by the real harmonics with the Condon-Shortley phase, which 3DGS, SPZ and glTF share."""
    x, y, z = normalized(np.asarray(directions, float)).T
    values = []
    for degree in (1, 2, 3):
        for order in range(-degree, degree + 1):
            value = sph_harm_y(degree, abs(order), np.arccos(z), np.arctan2(y, x)) * (np.sqrt(2) if order else 1)
            values.append(value.imag if order < 0 else value.real)
    return np.einsum("kn,nkc->nc", values[: coefficients.shape[1]], coefficients)


def cloud(seed, count, degree=3):
    """Gaussians with harmonics, of which half are uncompensated, and their coefficients in world axes."""
    random = np.random.default_rng(seed)
    columns = (
        random.normal(0, 0.5, (count, 3)),
        normalized(random.normal(size=(count, 4))),
        np.exp(random.uniform(-5, -2, (count, 3))),
        random.uniform(0.1, 1, count),
        random.uniform(0.2, 0.8, (count, 3)),
    )
    plain = Gaussians(*(column.astype(np.float32) for column in columns))
    coefficients = random.normal(0, 0.12, (count, harmonics.COUNTS[degree], 3)).astype(np.float32)
    flags = {"uncompensated": random.integers(2, size=count).astype(np.uint8)}
    return replace(plain, attributes=harmonics.own_frame_attributes(coefficients, plain.quats) | flags), coefficients


def with_scanned(avatar, *slots):
    """The pieces in those slots get normals, the flag `uncompensated`, and a sheen that neighbours share."""
    sheen = np.random.default_rng(0).normal(0, 0.15, (15, 3))

    def scanned(piece):
        bound = piece.gaussians
        attributes = {
            **bound.attributes,
            **harmonics.own_frame_attributes(np.tile(sheen, (len(bound), 1, 1)), bound.quats),
            "normal": rotations.to_matrices(bound.quats)[..., 2],
            "uncompensated": np.ones(len(bound), np.uint8),
        }
        return replace(piece, gaussians=replace(bound, attributes=attributes))

    pieces = tuple(scanned(piece) if piece.slot in slots else piece for piece in avatar.pieces)
    return replace(avatar, pieces=pieces, known_layers=avatar.layers)
