"""SMPL, SMPL-H and SMPL-X parameters, under the names and in the layouts that tools give them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shellsplat.body.joints import BODY, HANDS, LAYOUTS, SIDES
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.formats.pickled_values import number, tensor
from shellsplat.motion.motion import check_frames

ASSUMED_FPS = 30.0
# Names in order of preference. Letter case and underscores do not count.
_POSES = ("pose_world", "poses", "smpl_poses", "pose", "full_pose", "body_pose", "pose_body")
_AMASS_POSES = ("poses", "pose_body")  # AMASS has Z up, and most others Y
_ROOTS = ("global_orient", "root_orient", "root_pose")
_TRANSLATIONS = ("trans", "transl", "translation", "smpl_trans", "body_translation", "root_trans", "global_trans", "Th")
_RATES = ("mocap_frame_rate", "fps", "frame_rate")
_AIST_FPS = 60.0
_ROOTLESS = (len(BODY) - 1, len(BODY) + 1)  # joints in the body pose of SMPL-X and of SMPL
# EasyMocap's SMPL-H and SMPL-X poses, in threes. They end in principal components of the hands, which need the model.
_COMPRESSED_HANDS = (26, 29)
_SMPL_X_COUNTS = (29, 55)
_SMPL_PELVIS_DROP = 0.223  # metres below the model's origin
_SMPL_X_PELVIS_DROP = 0.351
_ORTHONORMAL = 0.02
_FARTHEST = 1e6  # metres, or radians
_FASTEST = 50  # metres a second; an estimator's depth flickers by less
_MOST_FULL_TURNS = 0.05  # of the values; only the root's angle may wind on


@dataclass(frozen=True, eq=False)
class SmplParameters:
    """In SMPL's axes: the T-pose has Y up and faces Z."""

    body: Array  # [T, 22, 4] relative to the parents
    fingers: Array | None  # [T, 30, 4]
    translations: Array  # [T, 3] metres
    fps: float = ASSUMED_FPS
    up: str | None = None  # the world's up axis, where the tool fixes it
    usual_up: str = "z"  # which a guess prefers otherwise

    def check_speed(self) -> None:
        speeds = np.linalg.norm(np.diff(self.translations, axis=0), axis=1) * self.fps
        if len(speeds) and np.median(speeds) > _FASTEST:
            raise ValueError(f"its person moves at {np.median(speeds):.0f} m/s: the translations must be in metres")

    def filled(self, frames: Array) -> "SmplParameters":
        """Interpolated over the gaps between `frames` [T], the numbers of its frames in a video."""
        if frames.shape != (len(self.body),) or not (np.diff(frames) >= 1).all():
            raise ValueError("its frames are not numbered in order, one number for each")
        wanted = frames[0] + np.arange(check_frames(int(frames[-1] - frames[0]) + 1))
        places = np.interp(wanted, frames, np.arange(len(frames)))
        before = np.floor(places).astype(int)
        after = np.ceil(places).astype(int)
        shares = (places - before)[:, None]
        body = rotations.nlerp(self.body[before], self.body[after], shares)
        fingers = None if self.fingers is None else rotations.nlerp(self.fingers[before], self.fingers[after], shares)
        translations = self.translations[before] + shares * (self.translations[after] - self.translations[before])
        return replace(self, body=body, fingers=fingers, translations=translations)


def find_key(entries: Mapping[Any, Any], *names: str) -> str | None:
    """The key of the first of these names that has a value."""
    keys = {_plain(key): key for key in entries if isinstance(key, str)}
    present = (keys[_plain(name)] for name in names if _plain(name) in keys)
    return next((key for key in present if entries[key] is not None), None)


def pose_key(entries: Mapping[Any, Any]) -> str | None:
    return find_key(entries, *_POSES)


def stated_fps(entries: Mapping[Any, Any], default: float) -> float:
    key = find_key(entries, *_RATES)
    return number(entries[key]) if key else default


def read_parameters(entries: Mapping[str, Any]) -> SmplParameters:
    """From the arrays or pickled values of one person."""
    key = pose_key(entries)
    if key is None:
        raise ValueError(f"it has no poses, only {', '.join(map(str, list(entries)[:8])) or 'an empty archive'}")
    poses = _rotations(entries, key, (*LAYOUTS, *_ROOTLESS, *(_COMPRESSED_HANDS if "Rh" in entries else ())))
    frames = check_frames(len(poses))
    if poses.shape[1] in _ROOTLESS:
        poses = np.concatenate([np.tile(rotations.IDENTITY, (frames, 1, 1)), poses], axis=1)
    body = poses[:, : len(BODY)]
    if (root := find_key(entries, *_ROOTS)) and (body[:, 0] == rotations.IDENTITY).all():
        body[:, :1] = _each_frame(root, _rotations(entries, root, [1]), frames)
    translations = _translations(entries, ("trans_world",) if key == "pose_world" else _TRANSLATIONS, frames)

    if "Rh" in entries:  # EasyMocap turns the body about the model's origin, where SMPL turns it about the pelvis
        turns = _each_frame("Rh", _rotations(entries, "Rh", [1]), frames)[:, 0]
        pelvis = np.array([0, -(_SMPL_X_PELVIS_DROP if poses.shape[1] in _SMPL_X_COUNTS else _SMPL_PELVIS_DROP), 0])
        body[:, 0] = rotations.multiply(turns, body[:, 0])
        translations = translations + rotations.rotate(turns, pelvis) - pelvis
    is_aist = "smpl_scaling" in entries
    fps = stated_fps(entries, _AIST_FPS if is_aist else ASSUMED_FPS)
    is_amass = key in _AMASS_POSES and find_key(entries, _RATES[0]) is not None
    up = "y" if is_aist or key == "pose_world" else None
    return SmplParameters(body, _fingers(entries, poses), translations, fps, up, "z" if is_amass else "y")


def is_rotation(matrices: Array) -> bool:
    if matrices.shape[-2:] != (3, 3):
        return False
    return bool(np.abs(matrices @ matrices.mT - np.eye(3)).max() < _ORTHONORMAL and np.linalg.det(matrices).min() > 0)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _rotations(entries: Mapping[str, Any], key: str, counts: Collection[int]) -> Array:
    """[T, J, 4] from axis-angle vectors or matrices, flat or nested. J is one of `counts`."""
    values = _bounded(entries, key)
    if is_rotation(values):
        quats = rotations.from_matrices(values)
    elif values.ndim and values.shape[-1] % 3 == 0:
        if counts != [1] and np.mean(np.abs(values) > 2 * np.pi) > _MOST_FULL_TURNS:
            raise ValueError(f"its {key} seem to be in degrees, and must be in radians")
        quats = rotations.from_rotvecs(values if values.shape[-1] == 3 else values.reshape(*values.shape[:-1], -1, 3))
    else:
        quats = np.zeros((0, 4))
    if counts == [1]:
        return quats.reshape(-1, 1, 4)
    if quats.ndim < 2 or quats.shape[-2] not in counts or sum(size > 1 for size in quats.shape[:-2]) > 1:
        widths = ", ".join(str(3 * count) for count in sorted(counts))
        raise ValueError(f"its {key} have the shape {values.shape}, where each frame needs one of {widths} values")
    return quats.reshape(-1, *quats.shape[-2:])


def _translations(entries: Mapping[str, Any], names: tuple[str, ...], frames: int) -> Array:
    key = find_key(entries, *names)
    if key is None:
        return np.zeros((frames, 3))
    values = _bounded(entries, key)
    if values.shape[-1:] != (3,):
        raise ValueError(f"its {key} have the shape {values.shape}, where each frame needs 3 values")
    scale = number(entries["smpl_scaling"]) if "smpl_scaling" in entries else 1.0  # AIST++'s units in a metre
    if not 1 / _FARTHEST < scale < _FARTHEST:
        raise ValueError("its smpl_scaling is not a positive number")
    return _each_frame(key, values.reshape(-1, 3), frames) / scale


def _fingers(entries: Mapping[str, Any], poses: Array) -> Array | None:
    """None where the hands are left at zero, or are given as principal components."""
    if HANDS[0] in LAYOUTS.get(poses.shape[1], ()):
        fingers = poses[:, -len(HANDS) :]
    else:
        both = find_key(entries, "pose_hand")
        keys = [find_key(entries, f"{side}_hand_pose", f"{side[0]}hand_pose") for side in SIDES]
        fingers = np.concatenate([_hand(entries, key, len(poses)) for key in ([both] if both else keys)], axis=1)
    return fingers if fingers[..., 1:].any() and fingers.shape[1] == len(HANDS) else None


def _hand(entries: Mapping[str, Any], key: str | None, frames: int) -> Array:
    """[T, 15, 4], or [T, 30, 4] if the key holds both hands."""
    count = len(HANDS) // 2
    if key is None or tensor(entries, key).size < 3 * count * frames:
        return np.tile(rotations.IDENTITY, (frames, count, 1))
    return _each_frame(key, _rotations(entries, key, (count, len(HANDS))), frames)


def _bounded(entries: Mapping[str, Any], key: str) -> Array:
    values = tensor(entries, key).astype(float)
    if np.abs(values).max() > _FARTHEST:
        raise ValueError(f"its {key} are impossibly large")
    return values


def _each_frame(key: str, values: Array, frames: int) -> Array:
    """One row serves for all frames."""
    if len(values) not in (1, frames):
        raise ValueError(f"its {key} have {len(values)} frames, and its poses {frames}")
    return np.broadcast_to(values, (frames, *values.shape[1:]))
