"""Splits a scan into an avatar's slots, by where each is usually found and by the colours that it has there."""

import numpy as np
from scipy.ndimage import gaussian_filter

from shellsplat.avatar.slots import SLOTS
from shellsplat.body import landmarks
from shellsplat.body.joints import Role
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import Footing
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.person.skirts import is_skirted

__all__ = ["is_skirted", "split_slots"]

_KINDS = ("skin", "hair", "top", "bottom", "shoes")
_WAIST = (0.78, 1.08)  # heights between which the top takes over
_STEPS = 24  # of each channel of a colour
_ROUNDS = 3
_SMOOTHING_ROUNDS = 12


def split_slots(nodes: Nodes, footing: Footing, fitted: Fitted) -> Array:
    """[M] each node's place in SLOTS."""
    priors = _priors(footing, fitted)
    roots = np.sqrt(nodes.colors)
    brightness = roots.mean(axis=1, keepdims=True)
    tints = 0.5 + 1.5 * (roots[:, ::2] - roots[:, 1:2]) / (brightness + 0.2)
    cells = tuple((np.hstack([0.7 * brightness, tints]).clip(0, 1) * (_STEPS - 1)).round().astype(int).T)
    features = np.hstack([0.7 * brightness, 2 * tints])
    for kind, gain in ((0, 60), (1, 15)):
        tone = np.median(features[priors[:, kind] >= min(0.85, priors[:, kind].max())], axis=0)
        likeness = np.exp(-np.square((features - tone) / 0.09).sum(axis=1) / 2)
        if likeness[priors[:, 2] > 0.8].mean() < 0.3:
            priors[:, kind] *= 0.5 + gain * likeness
    priors /= priors.sum(axis=1, keepdims=True)
    beliefs = priors**4
    for _ in range(_ROUNDS):
        counts = np.zeros((_STEPS, _STEPS, _STEPS, len(_KINDS)))
        np.add.at(counts, cells, beliefs * priors**2 * nodes.exposure[:, None])
        likelihoods = gaussian_filter(counts / counts.sum(axis=(0, 1, 2)).clip(1e-9), (1, 0.7, 0.7, 0))[cells]
        beliefs = priors * (likelihoods + 1e-5)
        beliefs = nodes.diffused(beliefs / beliefs.sum(axis=1, keepdims=True), _SMOOTHING_ROUNDS)
    return np.array([SLOTS.index(kind) for kind in _KINDS])[beliefs.argmax(axis=1)]


def _priors(footing: Footing, fitted: Fitted) -> Array:
    """[M, kinds] chances from the place alone."""
    head, neck, hand, arm = (
        fitted.body.proxy.at(fitted.share(*roles), footing.triangles, footing.barys)
        for roles in ((Role.HEAD,), (Role.NECK,), (Role.WRIST, Role.FINGER), (Role.ARM,))
    )
    _, y, z = footing.sites.T
    scalp = smoothstep(-0.04, 0.06, z - landmarks.EYE_CENTER[2] + 0.7 * (y - landmarks.EYE_CENTER[1]) - 0.05)
    trunk = (1 - head - neck - hand - arm).clip(0)
    upper = smoothstep(*_WAIST, z)
    foot = smoothstep(landmarks.SHIN_BOTTOM + 0.05, 0.02, z)
    skin = hand + head * (1.05 - scalp) + 0.6 * neck + 0.3 * arm + 0.1 * trunk
    hair = head * (scalp + 0.05) + 0.1 * neck + 0.03 * trunk * (z > landmarks.BUST_POINT[2])
    top = 0.4 * neck + 0.7 * arm + trunk * upper + 0.02 * (head + hand)
    priors = np.column_stack([skin, hair, top, trunk * (1 - upper) * (1 - foot), trunk * foot])
    return priors / priors.sum(axis=1, keepdims=True)
