"""From what a file holds to one person, upright, at life size and alone."""

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person import standing
from shellsplat.importing.person.body_keypoints import refined
from shellsplat.importing.person.floor import find_floor
from shellsplat.importing.person.hand_keypoints import hand_keypoints
from shellsplat.importing.person.locating import locate
from shellsplat.importing.person.sampling import coarse_gaussians, fine_gaussians
from shellsplat.importing.person.scan import Keypoint, OwnRig, Scan
from shellsplat.importing.person.stick_figure import NEEDED, StickFigure
from shellsplat.importing.person.surroundings import REACH, person_mask
from shellsplat.importing.person.views import plain, sketch
from shellsplat.importing.sources import Source
from shellsplat.rendering.scene import transformed

HEIGHTS = (1.0, 2.5)  # metres, that an artist may ask for
_SKETCH = 50_000
_LEAST_CONFIDENCE = 0.25


def find_person(source: Source, height: float | None = None) -> Scan:
    """`height` is their standing height in metres. Without it, the file's unit is guessed."""
    if height is not None and not HEIGHTS[0] <= height <= HEIGHTS[1]:
        raise ShellsplatError(f"a person's height must be {HEIGHTS[0]:g} to {HEIGHTS[1]:g} metres, not {height:g}")
    is_rigged = set(NEEDED) <= source.joints.keys() and StickFigure(source.joints).is_solid
    figure = StickFigure(source.joints) if is_rigged else locate(coarse_gaussians(source), source.name)

    # The working space is roughly the scan's, so that the surroundings can be judged in metres.
    working_scale = standing.USUAL_HEIGHT / figure.height
    file_up = standing.snapped_up(figure, np.eye(3))
    to_working = standing.placement(figure, file_up, working_scale)
    figure = figure.transformed(to_working)
    everything, pending, skin_weights, left_out = fine_gaussians(source, to_working, figure)
    rows = _within_reach(everything.means, pending)
    near = transformed(plain(everything)[rows], pending)
    floor = find_floor(near, figure)
    own = np.flatnonzero(person_mask(near, figure, floor, len(everything)))
    if not len(own):
        raise ShellsplatError(f"found no person in {source.name}: nothing visible lies round its skeleton")
    if not is_rigged:
        figure = refined(sketch(near, own, _SKETCH), figure)

    up = floor.normal if floor else standing.snapped_up(figure, to_working[:3, :3].T / working_scale)
    upright = standing.placement(figure, up, 1)
    points = near.means[own] @ upright[:3, :3].T + upright[:3, 3]
    soles = float(upright[2] @ (*floor.origin, 1)) if floor else standing.sole_level(points)
    measured = standing.standing_height(figure.transformed(upright), points, soles)
    scale, notes = standing.life_scale(measured / working_scale, height)
    upright[2, 3] -= soles
    upright[:3] *= scale / working_scale
    del near, points

    kept = rows[own]
    gaussians = transformed(everything[kept], upright @ pending)
    figure = figure.transformed(upright)
    if removed := len(everything) - len(kept):
        what = "the floor and the surroundings" if floor else "surroundings or floaters"
        notes.append(f"Removed {removed:,} of {len(everything):,} Gaussians as {what}.")
    if left_out:
        notes.append(f"Removed {left_out:,} triangles that lie far from the person, or are longer than they are.")
    rig = OwnRig(figure.points, skin_weights[kept]) if is_rigged and skin_weights is not None else None
    keypoints = {} if is_rigged else _keypoints(gaussians, figure)
    return Scan(source.name, gaussians, keypoints, upright @ to_working, source.antialiased, rig, source.credits, notes)


def _within_reach(means: Array, matrix: Array) -> Array:
    moved = means @ matrix[:3, :3].T.astype(np.float32) + matrix[:3, 3].astype(np.float32)
    x, y, z = np.abs(moved, out=moved).T
    return np.flatnonzero((x < REACH) & (y < REACH) & (z < REACH))


def _keypoints(gaussians: Gaussians, figure: StickFigure) -> dict[str, Keypoint]:
    keypoints = {
        name: Keypoint(figure.points[name], confidence)
        for name, confidence in figure.confidences.items()
        if confidence > _LEAST_CONFIDENCE or name in NEEDED
    }
    for side in SIDES:
        keypoints |= hand_keypoints(gaussians, figure, side)
    return keypoints
