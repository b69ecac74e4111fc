"""People whose split is known, to train on: the wardrobe's, with their clothes cut to other lengths, and props."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dressing import dress
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOT, SLOTS
from shellsplat.body.joints import SIDES
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.split_network import KINDS
from shellsplat.motion import builtin
from shellsplat.motion.presets import POSES
from shellsplat.wardrobe.model import WardrobeModel

TWO_PIECE_DRESSES = ("suit", "shirt_and_jeans", "overalls", "halter_dress")
_MERGED = {"coat": "top", "socks": "shoes"}
KIND_OF_SLOT = np.array([KINDS.index(_MERGED.get(slot, slot if slot in KINDS else "skin")) for slot in SLOTS])

_CHANCES = {
    "jacket": 0.3, "long skirt": 0.07, "dress": 0.1, "sleeved dress": 0.5, "cut hem": 0.25, "cut sleeves": 0.25,
    "hat": 0.12, "bare torso": 0.04, "bare legs": 0.02, "bare feet": 0.07, "cropped hair": 0.14, "motion": 0.2,
    "moved arm": 0.3, "closed legs": 0.2, "held prop": 0.45, "worn prop": 0.12, "stick": 0.25, "no socks": 0.4,
}  # fmt: skip
_POSE_ODDS = {"relaxed": 5, "a_pose": 3, "t_pose": 3, "at_ease": 3, "hands_on_hips": 2}  # others have 1
_DRESSES = ("long_gown", "long_gown", "shift_dress", "beach_dress", "cocktail_dress", "flared_dress")
_LONG_SKIRTS = ("long_gown", "long_gown", "flared_dress", "shift_dress")
# Metres on the default body, each a range to draw from.
_JACKET_HEMS = {"suit": (0.74, 0.88), "winter_coat": (0.66, 0.92), "long_cardigan": (0.66, 0.92)}
_HEMS = {"bottom": (0.15, 0.68), "dress": (0.15, 0.68), "coat": (0.4, 0.7)}
_WAISTS = (0.96, 1.08)
_SLEEVE_ENDS = (0.17, 0.42)  # from the middle of the body
_LOWEST_ARM = 0.98
_CROP_THICKNESS = (0.001, 0.015)
_PROP_DENSITY = 60_000  # Gaussians for each square metre
_PROP_CLEARANCE = 0.012  # metres above the skin
_PLACING_TRIES = 12


class Person(NamedTuple):
    gaussians: Gaussians  # posed, with `albedo` and `occlusion`
    slots: Array  # [N] places in SLOTS, of what each Gaussian is made of
    fitted: Fitted  # the true body


def random_person(model: WardrobeModel, random: Generator) -> Person:
    has = {feature: random.random() < chance for feature, chance in _CHANCES.items()}
    avatar = _tailored(model, random, has)
    fitted = Fitted(avatar.body, avatar.rig_edits, _random_pose(random, has))
    dressed = dress(avatar, underwear=False)
    gaussians = dressed.posed(fitted.pose)
    slots = dressed.labels.layers.copy()
    if avatar.worn("dress"):
        slots[slots == SLOTS.index("top")] = SLOTS.index("dress")
    if avatar.worn("hair"):
        proxy = avatar.body.proxy
        places = (dressed.binding.triangles, dressed.binding.barys)
        scalp = np.zeros(len(slots), np.float32)
        skin = slots == SLOTS.index("skin")
        scalp[skin] = avatar.layers.at("scalp", proxy, avatar.worn("skin")[0].gaussians)[dressed.labels.rows[skin]]
        cropped = has["cropped hair"] and not avatar.worn("hat")
        kept = (slots != SLOTS.index("hair")) | (not cropped)
        lift = cropped * random.uniform(*_CROP_THICKNESS) * scalp[:, None] * proxy.at(fitted.posed.normals, *places)
        slots[scalp > 0.5] = SLOTS.index("hair")
        gaussians = replace(gaussians, means=gaussians.means + lift.astype(np.float32))[kept]
        slots = slots[kept]
    props = [_prop(random, fitted, place, has["stick"]) for place in ("held prop", "worn prop") if has[place]]
    slots = np.append(slots, np.full(sum(map(len, props)), SLOTS.index("prop")))
    return Person(Gaussians.concatenate([gaussians, *props]), slots, fitted)


def _tailored(model: WardrobeModel, random: Generator, has: dict[str, bool]) -> Avatar:
    avatar = model.generate(int(random.integers(2**20, 2**31)))
    proxy = avatar.body.proxy
    pieces = {piece.slot: piece for piece in avatar.pieces}

    def cut(piece: Piece, low: float = 0, high: float = np.inf, sleeve: float = np.inf) -> Piece:
        x, _, z = piece.sites(proxy).T
        kept = (z > low) & (z < high) & ((np.abs(x) < sleeve) | (z < _LOWEST_ARM))
        return replace(piece, gaussians=piece.gaussians[kept], hidden_skin=()) if kept.any() else piece

    if "dress" in pieces and pieces["dress"].name in TWO_PIECE_DRESSES:
        del pieces["dress"]
    if has["dress"]:
        pieces["dress"] = model.piece(random.choice(_DRESSES))
    if has["long skirt"]:
        pieces["bottom"] = replace(
            cut(model.piece(random.choice(_LONG_SKIRTS)), 0, random.uniform(*_WAISTS)), slot="bottom"
        )
    if has["hat"]:
        pieces["hat"] = model.piece(random.choice([item.name for item in model.items.values() if item.slot == "hat"]))
    for slot in [slot for slot in _HEMS if slot in pieces and random.random() < _CHANCES["cut hem"]]:
        pieces[slot] = cut(pieces[slot], random.uniform(*_HEMS[slot]))
    if has["jacket"] and "dress" not in pieces:
        name = random.choice([*_JACKET_HEMS, "suit"])
        pieces["coat"] = replace(cut(model.piece(name), random.uniform(*_JACKET_HEMS[name])), slot="coat")
    if has["cut sleeves"]:
        slot = "coat" if "coat" in pieces else "top"
        pieces[slot] = cut(pieces[slot], sleeve=random.uniform(*_SLEEVE_ENDS))
    if "dress" in pieces:
        pieces.pop("coat", None)
        pieces["top"] = cut(pieces["top"], _WAISTS[0])
    off = {
        "top": not has["sleeved dress"] if "dress" in pieces else has["bare torso"],
        "bottom": "dress" in pieces or has["bare legs"],
        "shoes": has["bare feet"],
        "socks": has["bare feet"] or has["no socks"],
    }
    worn = [replace(piece, inactive=off.get(slot, False)) for slot, piece in pieces.items()]
    return avatar.edited("tailor", [piece for piece in worn if SLOT[piece.slot].required or not piece.inactive])


def _random_pose(random: Generator, has: dict[str, bool]) -> Pose:
    odds = np.array([_POSE_ODDS.get(name, 1) for name in POSES])
    pose = POSES[random.choice(list(POSES), p=odds / odds.sum())]
    if has["motion"]:
        walk = builtin.built_in("walk")
        pose = walk[int(random.integers(len(walk)))]
    degrees = {name: random.normal(0, 7, 3) for name in ("head", "neck")}
    for side, sign in zip(SIDES, (1, -1)):
        degrees[f"{side}_shoulder"] = random.normal(0, 5, 3)
        degrees[f"{side}_hip"] = np.array([0, sign * has["closed legs"] * random.uniform(1, 4), 0])
        if random.random() < _CHANCES["moved arm"]:
            degrees[f"{side}_elbow"] = np.array([0, random.normal(0, 20), -sign * random.uniform(0, 90)])
    rest = np.array([1.0, 0, 0, 0])
    turns = {name: rotations.from_degrees(*angles) for name, angles in degrees.items()}
    return pose | Pose({name: rotations.multiply(pose.quats.get(name, rest), turn) for name, turn in turns.items()})


def _prop(random: Generator, fitted: Fitted, place: str, is_stick: bool) -> Gaussians:
    """Anything between a ball and a box: in a hand, or on the back or a hip. Of several tries, the least buried."""
    joints = dict(zip(fitted.rig.skeleton.names, fitted.joints))
    side = random.choice(SIDES)
    radii = np.exp(random.uniform(np.log(0.06), np.log(0.19)) + random.normal(0, 0.25, 3))
    radii[1] *= random.choice([1, 1, 0.6, 0.3])
    turn = normalized(random.normal(size=4))
    anchor = joints[f"{side}_middle1"]
    directions = normalized(random.normal((0, -0.2, -0.7), 0.6, (_PLACING_TRIES, 3)))
    reach = 0.0
    if place == "worn prop":
        on_back = random.random() < 0.6
        anchor = joints["spine2" if on_back else f"{side}_hip"]
        outwards = (0, 1, 0.1) if on_back else (1 if side == SIDES[0] else -1, 0, 0.2)
        directions = normalized(random.normal(outwards, 0.08 if on_back else 0.35, (_PLACING_TRIES, 3)))
        radii = random.uniform((0.11, 0.05, 0.14), (0.18, 0.11, 0.26)) * (1 if on_back else 0.75)
        turn = rotations.from_degrees(*random.normal((0, 0, 0 if on_back else 90), 7))
        reach = 0.09
    elif is_stick:
        radii = random.uniform((0.012, 0.012, 0.2), (0.03, 0.03, 0.55))
        turn = rotations.from_degrees(*random.normal(0, 20, 3))
        directions = rotations.rotate(turn, np.array([[0, 0, -1.0]]))
        reach = -random.uniform(0.05, 0.2)
    area = 4 * np.pi * float(radii @ np.roll(radii, 1)) / 3
    rays = normalized(random.normal(size=(int(area * _PROP_DENSITY), 3)))
    power = 8 if radii.min() < 0.03 else random.choice([2, 2, 3, 8])
    bumps = 1 + 0.06 * np.sin(rays @ random.normal(0, 3, (3, 3))).sum(axis=1, keepdims=True) * random.random()
    shell = rotations.rotate(turn, radii * bumps * rays / np.linalg.norm(rays, power, axis=1, keepdims=True))
    centers = anchor + directions * ((shell @ directions.T).max(axis=0)[:, None] * random.uniform(0.75, 1) + reach)

    def is_clear(points: Array) -> Array:
        posed = fitted.posed
        skin = posed.proxy.faces_in(SLOT["skin"].part)
        places = posed.beneath(points, posed.nearest_faces(points, skin, roughly=True))
        return (posed.heights(points, *places) > _PROP_CLEARANCE) & (points[:, 2] > 0)

    clear = is_clear((centers[:, None] + shell[:100]).reshape(-1, 3)).reshape(len(centers), -1).mean(axis=1)
    points = shell + centers[(clear + random.normal(0, 0.04, len(clear))).argmax()]
    points = points[is_clear(points)].astype(np.float32)
    ones = np.ones((len(points), 1), np.float32)
    gray = ones * np.full(3, 0.5, np.float32)
    shading = {"albedo": gray, "occlusion": ones[:, 0]}
    return Gaussians(
        points, ones * np.eye(1, 4, dtype=np.float32), 2 * gray * _PROP_DENSITY**-0.5, ones[:, 0], gray, shading
    )
