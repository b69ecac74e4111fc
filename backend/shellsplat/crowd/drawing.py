"""Pictures of crowds."""

import numpy as np

from shellsplat.body.skeleton import Transforms
from shellsplat.body.skinning import joint_table
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.detail import Thresholds
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import Instances, SkinnedGaussians

HEIGHT = 1.75  # metres, of a person when a level is chosen
_RADIUS = 1.35  # metres about the hips that hold a person in any pose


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
    return choose(device).draw(
        in_view(crowd, seconds, camera, quality, thresholds or Thresholds(), shadows), camera, True
    )


def in_view(
    crowd: Crowd, seconds: float, camera: Camera, quality: float, thresholds: Thresholds, shadows: bool
) -> list[Instances]:
    if not quality > 0 or not np.isfinite(seconds):
        raise ShellsplatError("a crowd is drawn at a positive quality and a finite time")
    points, headings, phases = crowd.state_at(seconds)
    seen, pixels_per_metre = _seen(points + np.array([0, 0, HEIGHT / 2]), camera)
    members = crowd.members[seen]
    levels = thresholds.levels(HEIGHT * members.sizes * pixels_per_metre * members.dithers * quality)

    quats, translations = crowd.clips.at(crowd.families[seen], crowd.places.motions[seen], phases[seen])
    turns = rotations.about(2, np.degrees(headings[seen])).astype(np.float32)
    spins = rotations.multiply(turns[:, None], np.eye(4, dtype=np.float32))
    tables = joint_table(Transforms(quats @ spins, translations @ rotations.to_matrices(turns).mT))
    tables[..., :12] *= members.sizes[:, None, None]
    tables[..., 9:12] += points[seen, None].astype(np.float32)

    scene, used = [], [set[int]() for _ in range(crowd.templates.count)]
    untinted = members.tints.copy()
    untinted[:, 0] = 0  # the skin's tint brings an outfit's hands to its head's tone
    for section, owners, tints in ((0, members.heads, untinted), (1, members.outfits, members.tints)):
        keys = owners * 16 + levels
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
            template, level = divmod(int(keys[rows[0]]), 16)
            used[template] |= {level - 1, level, level + 1}
            scene.append(
                Instances(
                    crowd.templates[template].sections(level)[section], tables[rows], members.sizes[rows], tints[rows]
                )
            )
    for each, wanted in zip(crowd.templates, used):
        each.keep_only(wanted)
    return scene + [Instances(SkinnedGaussians(_shadows(points[seen], camera)))] * shadows


def _seen(centers: Array, camera: Camera) -> tuple[Array, Array]:
    """Who may be in view, and how many pixels a metre takes where they are."""
    x, y, z = (centers @ camera.view[:3, :3].T + camera.view[:3, 3]).T
    seen = (z > camera.near - _RADIUS) & (z < camera.far + _RADIUS)
    for offset, focal, center, side in zip((x, y), camera.focal, camera.center, camera.size):
        for sign, edge in ((1, (side - center) / focal), (-1, center / focal)):
            beyond = sign * offset - edge if camera.orthographic else (sign * offset - edge * z) / np.hypot(1, edge)
            seen &= beyond < _RADIUS
    rows = np.flatnonzero(seen)
    return rows, camera.focal[1] / (np.ones(len(rows)) if camera.orthographic else z[rows].clip(0.1))


def _shadows(points: Array, camera: Camera) -> Gaussians:
    """Each is pushed away along its line of sight, which leaves its picture as it is and sorts it behind the feet."""
    rotation, count = camera.view[:3, :3], len(points)
    rays = np.tile(rotation[2], (count, 1)) if camera.orthographic else points + camera.view[:3, 3] @ rotation
    growth = 0.7 / np.linalg.norm(rays, axis=1, keepdims=True)
    scales = np.array([0.17, 0.17, 0.01]) * (1 + growth * (not camera.orthographic))
    quats = np.tile(rotations.IDENTITY, (count, 1))
    return Gaussians(points + rays * growth, quats, scales, np.full(count, 0.42), np.zeros((count, 3)))
