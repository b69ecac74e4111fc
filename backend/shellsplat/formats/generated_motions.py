"""What text-to-motion tools write: Kimodo's joints with their rotations, and HumanML3D's positions alone. Y is up."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shellsplat.body.joints import BODY
from shellsplat.body.standard import STANDARD
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.formats.pickled_values import tensor
from shellsplat.formats.smpl_parameters import is_rotation, stated_fps
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import check_frames
from shellsplat.motion.positions import capture_from_positions

POSITION_KEYS = ("motion", "joints", "positions")
_KIMODO_FPS = 30.0
_HUMANML_FPS = 20.0
_POSITION_COUNTS = (len(BODY), len(BODY) + 2)  # SMPL's 24 joints end in the two hands
_FARTHEST = 1e6

# The columns of HumanML3D's feature vectors that give positions. They are relative to the pelvis's place and heading.
_FEATURE_COUNT = 263
_HALF_TURN = 0  # radians by which half the heading changes until the next frame
_STEP = slice(1, 3)
_HEIGHT = 3
_OTHER_JOINTS = slice(4, 4 + 3 * (len(BODY) - 1))

_SOMA_COMPACT = 30
_SOMA_FULL = 77
_SOMA_FINGER_BONES = {"Thumb": 3, "Index": 4, "Middle": 4, "Ring": 4, "Pinky": 4}


def read_kimodo(name: str, entries: Mapping[str, Any]) -> Capture:
    """The rest pose is not in the file, but follows from any frame's positions and rotations."""
    positions = _first_sample(tensor(entries, "posed_joints").astype(float), 3)
    matrices = _first_sample(tensor(entries, "global_rot_mats").astype(float), 4)
    if positions.shape[2:] != (3,) or matrices.shape != (*positions.shape, 3) or not is_rotation(matrices):
        raise ValueError("it does not have a position and a rotation matrix for each joint in each frame")
    _check_positions(positions)
    joints, parents = _kimodo_skeleton(positions.shape[1])
    quats = rotations.from_matrices(matrices)
    rest = np.zeros((len(joints), 3))
    for joint, parent in enumerate(parents[1:], 1):
        bone = positions[0, joint] - positions[0, parent]
        rest[joint] = rest[parent] + rotations.rotate(rotations.inverse(quats[0, parent]), bone)
    return Capture(name, joints, parents, rest, quats, positions, stated_fps(entries, _KIMODO_FPS))


def read_positions(name: str, entries: Mapping[str, Any], key: str) -> Capture:
    """From [T, 22, 3], HumanML3D's [T, 263] features, or MDM's [samples, 22, 3, T]. Of several samples, the first."""
    values = tensor(entries, key).astype(float)
    if values.shape[-1:] == (_FEATURE_COUNT,) and values.ndim in (2, 3):
        values = _from_features(_first_sample(values, 2))
    elif values.ndim == 4 and values.shape[1] in _POSITION_COUNTS and values.shape[2] == 3:
        values = np.moveaxis(values, 3, 1)
    positions = _first_sample(values, 3)
    if positions.ndim != 3 or positions.shape[1] not in _POSITION_COUNTS or positions.shape[2] != 3:
        raise ValueError(f"its shape is {values.shape}, where joint positions have frames x 22 x 3")
    if "lengths" in entries:  # MDM pads its samples to one length
        positions = positions[: check_frames(int(tensor(entries, "lengths").flat[0]))]
    _check_positions(positions)
    return capture_from_positions(name, positions[:, : len(BODY)], stated_fps(entries, _HUMANML_FPS))


def _first_sample(values: Array, ndim: int) -> Array:
    return values[0] if values.ndim == ndim + 1 else values


def _check_positions(positions: Array) -> None:
    check_frames(len(positions))
    if not np.abs(positions).max() < _FARTHEST:
        raise ValueError("its positions are impossibly large")


def _from_features(features: Array) -> Array:
    """[T, 22, 3]."""
    half_turns = np.append(0, np.cumsum(features[:-1, _HALF_TURN]))
    to_world = rotations.about(1, np.degrees(-2 * half_turns))
    steps = np.zeros((len(features), 3))
    steps[1:, ::2] = features[:-1, _STEP]
    relative = np.zeros((len(features), len(BODY), 3))
    relative[:, 0, 1] = features[:, _HEIGHT]
    relative[:, 1:] = features[:, _OTHER_JOINTS].reshape(len(features), -1, 3)
    return rotations.rotate(to_world[:, None], relative) + np.cumsum(rotations.rotate(to_world, steps), axis=0)[:, None]


def _kimodo_skeleton(count: int) -> tuple[tuple[str, ...], Array]:
    if count == len(BODY):
        return BODY, STANDARD.parents
    if count not in (_SOMA_COMPACT, _SOMA_FULL):
        raise ValueError(f"it has {count} joints, where Kimodo's people have {len(BODY)}, 30 or 77")
    names = ["Hips"]
    parents = [-1]
    for chain in _soma_chains(count == _SOMA_FULL):
        for parent, child in zip(chain, chain[1:]):
            parents.append(names.index(parent))
            names.append(child)
    return tuple(names), np.array(parents)


def _soma_chains(full: bool) -> Iterator[list[str]]:
    """The joints of NVIDIA's SOMA in their order. Each chain starts with the joint that it hangs from."""
    yield ["Hips", "Spine1", "Spine2", "Chest", "Neck1", "Neck2", "Head"]
    yield from (["Head", name] for name in ("HeadEnd", "Jaw", "LeftEye", "RightEye") if full or name != "HeadEnd")
    for side in ("Left", "Right"):
        hand = f"{side}Hand"
        yield ["Chest", f"{side}Shoulder", f"{side}Arm", f"{side}ForeArm", hand]
        for finger, count in (_SOMA_FINGER_BONES if full else {"Thumb": 0, "Middle": 0}).items():
            yield [hand, *(f"{hand}{finger}{bone + 1}" for bone in range(count)), f"{hand}{finger}End"]
    for side in ("Left", "Right"):
        leg = ["Hips", f"{side}Leg", f"{side}Shin", f"{side}Foot", f"{side}ToeBase"]
        yield [*leg, f"{side}ToeEnd"] if full else leg
