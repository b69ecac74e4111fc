"""Measures of layering, taken from what is drawn: they use none of the fields that layering computed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import CLOTHES, SLOT, SLOTS, Material
from shellsplat.body.landmarks import ANKLE, BUST_POINT, HIPS_HALF_WIDTH
from shellsplat.body.mesh import vertex_normals
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.motion.presets import POSES
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.framing import frame_figure

# Name: pose, view, whether it is a portrait, and size.
SHOTS = {
    "front": ("relaxed", "front", False, (320, 640)),
    "back": ("relaxed", "back", False, (320, 640)),
    "portrait": ("relaxed", "front", True, (320, 320)),
    "arms raised": ("cheering", "front", False, (400, 720)),
}
_PAIRS = [
    *combinations(("skin", *CLOTHES), 2),
    *((slot, "hair") for slot in ("top", "dress", "coat", "glasses")),
    ("skin", "hat"),
    ("hair", "hat"),
]
_EITHER_WAY = [("shoes", "bottom"), ("shoes", "dress"), ("glasses", "hair")]
_FACING = 0.3  # cosine, over which a surface faces the camera
_EDGE_ON = -0.2  # the same, under which it is the far side
_COVERED = 0.5  # alpha
_OPAQUE = 0.9
_SHOWING = 0.3  # of a pixel's colour
_SAME_PLACE = 0.04  # metres apart in the bind pose. A hand in front of a hip is farther.
_LARGEST_ISLAND = 4e-4  # square metres. A larger gap in a garment is taken for an opening.
_POSITION_RANGE = 4.0  # metres, which bind-pose positions are scaled by to be drawn as colours
_SKIRT_PICTURE = (512, 512)
_HEM_PLAY = 0.06  # metres above a hem's lowest point, up to which a leg may come out from under it
_BELOW_HANDS = 0.1  # metres below the hip joints
_CHEST = (BUST_POINT[2] - 0.1, BUST_POINT[2] + 0.2)  # heights on the default body
_SQUARE_CM = 1e4  # in a square metre


@dataclass(frozen=True, eq=False)
class PokeThrough:
    """Where inner layers show through outer ones in one picture."""

    masks: dict[tuple[str, str], Array]  # [height, width] for each inner and outer slot that do
    figure: Array  # [height, width] the figure's pixels
    pixel_area: float  # square metres

    @property
    def mask(self) -> Array:
        return np.any([np.zeros_like(self.figure), *self.masks.values()], axis=0)

    @property
    def area(self) -> float:
        """Square centimetres."""
        return float(self.mask.sum() * self.pixel_area * _SQUARE_CM)


def poke_through(avatar: Avatar, pose: Pose, camera: Camera) -> PokeThrough:
    """The pixels at which a slot shows although one that is worn over it is there too.

    The outer slot is there if, drawn alone, its side towards the camera is opaque at that pixel, and lies at the same
    place on the body as what shows. A garment is also there in a crack: a small island that it surrounds.
    Slots that may be worn either way round are taken in the order that fits better.
    """
    dressed = avatar.dressed
    posed = dressed.posed(pose)
    layers = dressed.labels.layers
    positions = replace(posed, colors=(dressed.gaussians.means / _POSITION_RANGE + 0.5).astype(np.float32))
    whole = _drawn(positions, camera)
    figure = whole.rgba[..., 3] > _COVERED
    pixel_area = float(np.median(whole.depth[figure]) / camera.focal[0]) ** 2
    pairs = [pair for pair in _PAIRS if set(pair) <= avatar.outfit.keys()]
    pairs += [(outer, inner) for inner, outer in pairs if (inner, outer) in _EITHER_WAY]
    slots = sorted({slot for pair in pairs for slot in pair})
    shares = dict(zip(slots, _shares(posed, [layers == SLOTS.index(slot) for slot in slots], camera)))
    facing = _facing(avatar, pose, posed, camera)
    present = {}
    for outer in {outer for _, outer in pairs}:
        alone = _drawn(positions[facing & (layers == SLOTS.index(outer))], camera).rgba
        apart = np.linalg.norm(alone[..., :3] - whole.rgba[..., :3], axis=-1) * _POSITION_RANGE
        present[outer] = ndimage.binary_erosion(alone[..., 3] > _OPAQUE) & (apart < _SAME_PLACE)
        if SLOT[outer].material is Material.FABRIC:
            present[outer] |= _islands(shares[outer] < 1 - _SHOWING, _LARGEST_ISLAND / pixel_area)
    masks = {(inner, outer): present[outer] & (shares[inner] > _SHOWING) for inner, outer in pairs}
    for pair in masks.keys() & _EITHER_WAY:
        del masks[max(pair, pair[::-1], key=lambda order: masks[order].sum())]
    return PokeThrough({pair: mask for pair, mask in masks.items() if mask.any()}, figure, pixel_area)


def poke_through_in_shots(avatar: Avatar, shots: Iterable[str] = SHOTS) -> dict[str, PokeThrough]:
    return {name: poke_through(avatar, *shot_of(avatar, name)) for name in shots}


def shot_of(avatar: Avatar, name: str) -> tuple[Pose, Camera]:
    """The pose and camera of one of SHOTS."""
    pose, view, portrait, size = SHOTS[name]
    return POSES[pose], frame_figure(avatar.skeleton, [POSES[pose]], size, view, portrait)[0]


def chest_displacement(avatar: Avatar, slot: str) -> Array:
    """Metres by which layering moved each of a slot's drawn Gaussians on the chest, the back and the upper arms."""
    dressed = avatar.dressed
    drawn = dressed.labels.layers == SLOTS.index(slot)
    bound = avatar.worn(slot)[0].gaussians[dressed.labels.rows[drawn]]
    proxy = avatar.body.proxy
    heights = proxy.at(proxy.template[:, 2], bound.triangles, bound.barys)
    moves = np.linalg.norm(dressed.gaussians.means[drawn] - place(bound, proxy).means, axis=1)
    return moves[(heights > _CHEST[0]) & (heights < _CHEST[1])]


class SkirtFlaws(NamedTuple):
    """Shares of the pixels inside the outline of a skirt's near side."""

    see_through: float  # where the skirt is less than 90 % opaque
    thin: float  # where its near side alone is
    legs_showing: float  # where a leg shows there, or anywhere a part of it that is well above the hem at rest


def skirt_flaws(avatar: Avatar, pose: Pose, view: str | float = "front") -> SkirtFlaws:
    """Of the avatar's dress, below the hips."""
    dressed = avatar.dressed
    camera = frame_figure(avatar.skeleton, [pose], _SKIRT_PICTURE, view)[0]
    dress = dressed.labels.layers == SLOTS.index("dress")
    return skirt_flaws_of(dressed.posed(pose), dressed.gaussians.means, dress, avatar.body.skeleton.hip_height, camera)


def skirt_flaws_of(posed: Gaussians, standing: Array, dress: Array, hip_height: float, camera: Camera) -> SkirtFlaws:
    """`standing` [N, 3] are the means at rest. `dress` [N] picks Gaussians, whose third axes must point outwards."""
    x, _, z = standing.T
    skirt = dress & (z < hip_height)
    legs = ~dress & (z > ANKLE) & (z < hip_height - _BELOW_HANDS) & (np.abs(x) < HIPS_HALF_WIDTH)
    above_hem = legs & (z > z[skirt].min() + _HEM_PLAY)
    outwards = rotations.rotate(posed.quats, np.array([0, 0, 1], np.float32))
    both_sides = _drawn(posed[skirt], camera).rgba[..., 3]
    near_side = _drawn(posed[skirt & (_towards(camera, posed, outwards) > _EDGE_ON)], camera).rgba[..., 3]
    outline = ndimage.binary_fill_holes(ndimage.binary_closing(near_side > _COVERED, iterations=2))
    inside = ndimage.binary_erosion(outline, iterations=2)
    any_leg, upper_leg = _shares(posed, [legs, above_hem], camera)
    showing = (any_leg > _SHOWING) & inside | (upper_leg > _SHOWING)
    flaws = (inside & (both_sides < _OPAQUE), inside & (near_side < _OPAQUE), showing)
    return SkirtFlaws(*(float(flaw.sum() / inside.sum()) for flaw in flaws))


def _drawn(gaussians: Gaussians, camera: Camera) -> Frame:
    return choose("cpu").rasterize(gaussians, camera)


def _shares(posed: Gaussians, masks: Sequence[Array], camera: Camera) -> list[Array]:
    """[height, width] how much of each pixel comes from each mask [N]. Three are drawn at once, as colours."""
    shares = []
    for first in range(0, len(masks), 3):
        colors = np.zeros_like(posed.colors)
        for channel, mask in enumerate(masks[first : first + 3]):
            colors[:, channel] = mask
        rgba = _drawn(replace(posed, colors=colors), camera).rgba
        shares += list(np.moveaxis(rgba[..., :3] * rgba[..., 3:], 2, 0))
    return shares[: len(masks)]


def _facing(avatar: Avatar, pose: Pose, posed: Gaussians, camera: Camera) -> Array:
    """[N] whether the proxy mesh under each Gaussian faces the camera."""
    dressed = avatar.dressed
    normals = vertex_normals(dressed.vertices(pose), dressed.proxy.faces)
    outwards = dressed.proxy.at(normals, dressed.binding.triangles, dressed.binding.barys)
    return _towards(camera, posed, outwards) > _FACING


def _towards(camera: Camera, gaussians: Gaussians, directions: Array) -> Array:
    """[N] the cosine between each direction and the way from its Gaussian to the camera."""
    eye = np.linalg.inv(camera.view)[:3, 3]
    return dot(directions, normalized(eye - gaussians.means))


def _islands(mask: Array, most_pixels: float) -> Array:
    """The connected parts of a mask that are no larger than that. One that the frame cuts off may be any size."""
    parts, _ = ndimage.label(mask, np.ones((3, 3)))
    small = np.bincount(parts.ravel()) <= most_pixels
    small[parts[[0, -1]]] = False
    small[parts[:, [0, -1]]] = False
    return mask & small[parts]
