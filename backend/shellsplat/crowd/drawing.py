"""Pictures of crowds."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from shellsplat.body.skeleton import Transforms
from shellsplat.body.skinning import joint_table
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.crowd.crowd import Crowd, State
from shellsplat.crowd.detail import LEVELS, Thresholds
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import TRANSLATION, Instances, SkinnedGaussians

HEIGHT = 1.75  # metres, of a person when a level is chosen
_RADIUS = 1.35  # metres about the hips that hold a person in any pose
_NEAREST = 0.1  # metres; anyone nearer counts as being there
_SHADOW_SCALES = np.array([0.17, 0.17, 0.01])
_SHADOW_OPACITY = 0.42
_SHADOW_PUSH = 0.7  # metres


def render_crowd(
    crowd: Crowd,
    seconds: float = 0,
    size: tuple[int, int] = (1280, 720),
    *,
    camera: Camera | None = None,
    quality: float = 1,
    thresholds: Thresholds | None = None,
    shadows: bool = True,
    device: str = "auto",
) -> Frame:
    """At a `quality` of 2, everyone gets the detail of someone twice as tall. `shadows` are soft spots under them."""
    camera = camera or crowd.camera(size)
    scene = in_view(crowd, seconds, camera, quality, thresholds or Thresholds(), shadows)
    return choose(device).draw(scene, camera, True)


def in_view(
    crowd: Crowd, seconds: float, camera: Camera, quality: float, thresholds: Thresholds, shadows: bool
) -> list[Instances]:
    """The heads and outfits of those who may be seen, each at the level of detail that it needs."""
    if not quality > 0 or not np.isfinite(seconds):
        raise ShellsplatError("a crowd is drawn at a positive quality and a finite time")
    state = crowd.state_at(seconds)
    seen, pixels_per_metre = _culled(state.positions + np.array([0, 0, HEIGHT / 2]), camera)
    members = crowd.members[seen]
    levels = thresholds.levels(HEIGHT * members.sizes * pixels_per_metre * members.dithers * quality)
    tables = _joint_tables(crowd, state, seen)
    scene = []
    kept_levels: defaultdict[int, set[int]] = defaultdict(set)
    for part, templates in enumerate((members.heads, members.outfits)):
        for template, level, rows in _batches(templates, levels):
            kept_levels[template] |= {level - 1, level, level + 1}
            skinned = crowd.templates[template].parts(level)[part]
            scene.append(Instances(skinned, tables[rows], members.sizes[rows], members.tints[rows]))
    for index, each in enumerate(crowd.templates):
        each.keep_only(kept_levels[index])
    if shadows:
        scene.append(Instances(SkinnedGaussians(_shadows(state.positions[seen], camera))))
    return scene


def _culled(centers: Array, camera: Camera) -> tuple[Array, Array]:
    """Who may be in view, and how many pixels a metre takes where they are."""
    x, y, z = (centers @ camera.view[:3, :3].T + camera.view[:3, 3]).T
    seen = (z > camera.near - _RADIUS) & (z < camera.far + _RADIUS)
    for offset, focal, center, side in zip((x, y), camera.focal, camera.center, camera.size):
        for sign, edge in ((1, (side - center) / focal), (-1, center / focal)):
            beyond = sign * offset - edge if camera.orthographic else (sign * offset - edge * z) / np.hypot(1, edge)
            seen &= beyond < _RADIUS
    rows = np.flatnonzero(seen)
    return rows, camera.focal[1] / (np.ones(len(rows)) if camera.orthographic else z[rows].clip(_NEAREST))


def _joint_tables(crowd: Crowd, state: State, people: Array) -> Array:
    """[people, J, 16] from their templates' T-pose to the world."""
    quats, translations = crowd.clips.at(crowd.families[people], crowd.places.motions[people], state.phases[people])
    facings = rotations.about(2, np.degrees(state.headings[people])).astype(np.float32)
    turned = Transforms(quats @ rotations.left_matrix(facings), translations @ rotations.to_matrices(facings).mT)
    tables = joint_table(turned)
    tables[..., : TRANSLATION.stop] *= crowd.members.sizes[people, None, None]
    tables[..., TRANSLATION] += state.positions[people, None].astype(np.float32)
    return tables


def _batches(templates: Array, levels: Array) -> Iterator[tuple[int, int, Array]]:
    """Each pair of template and level that occurs, and the rows that have it."""
    keys = templates * LEVELS + levels
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, rows in zip(distinct.tolist(), np.split(order, starts[1:])):
        template, level = divmod(key, LEVELS)
        yield template, level, rows


def _shadows(points: Array, camera: Camera) -> Gaussians:
    """Each is pushed away along its line of sight, which leaves its picture as it is and sorts it behind the feet."""
    count = len(points)
    rotation = camera.view[:3, :3]
    scales = np.tile(_SHADOW_SCALES, (count, 1))
    if camera.orthographic:
        means = points + _SHADOW_PUSH * rotation[2]
    else:
        rays = points + camera.view[:3, 3] @ rotation
        growth = _SHADOW_PUSH / np.linalg.norm(rays, axis=1, keepdims=True)
        means = points + growth * rays
        scales *= 1 + growth
    quats = np.tile(rotations.IDENTITY, (count, 1))
    return Gaussians(means, quats, scales, np.full(count, _SHADOW_OPACITY), np.zeros((count, 3)))
