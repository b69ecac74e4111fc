"""The labels of a dataset, in our layout or the GSM authors'. docs/formats.md describes both."""

import logging
import re
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from shellsplat.body.joints import LAYOUTS
from shellsplat.body.linear_model import UPRIGHT, BodyKind
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.credits import read_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import Entries, parse_json
from shellsplat.core.validation import check_version
from shellsplat.gsm import matlab
from shellsplat.rendering.camera import Camera

VERSION = 1
MAX_PICTURES = 1_000_000
OURS = "labels.json"
AUTHORS = "dataset.mat"
_KEYS = ("image", "mask", "camera", "intrinsics", "pose", "betas", "translation")
_BODY_NAMES: dict[str, BodyKind] = {"default": "default", "smpl": "smpl", "smplh": "smpl", "smplx": "smpl"}
_AUTHORS_LENGTH = 107
_AUTHORS_LAYOUT: dict[str, slice | list[int]] = {
    "camera": slice(0, 16),
    "intrinsics": [16, 20, 18, 21],  # of a 3 x 3 matrix
    "pose": slice(25, 97),
    "betas": slice(97, None),
}
_OTHER_BODY = (
    "The dataset's betas are for the %s body and the model has the %s one, so they are not used. "
    "A fit finds the build from the masks instead, and training gives everyone the average build."
)
_DECIMALS = 6
_MAX_LENGTH = 1000  # in metres, or in picture sizes
_MAX_ANGLE = 100
_MAX_BETA = 20
_MAX_BETAS = 400
_ROTATION_TOLERANCE = 0.01
_LAST_ROW_TOLERANCE = 1e-4
_FROM_SMPL = np.eye(4)  # from SMPL's axes to ours
_FROM_SMPL[:3, :3] = rotations.to_matrices(UPRIGHT)

Entry = dict[str, Any]  # one picture's, as labels.json holds it


class _Header(msgspec.Struct):
    format_version: int = VERSION


class _File(_Header, kw_only=True):
    body: str = "smpl"
    credits: list[dict[str, Any]] = []
    images: list[Entry]


@dataclass(frozen=True, eq=False)
class Label:
    """In our axes, with SMPL's origin at zero."""

    image: str
    mask: str | None  # None if the image's alpha is the mask
    view: Array  # [4, 4] world to camera
    intrinsics: Array  # fx, fy, cx, cy as shares of the image's width and height
    rotvecs: Array  # [J, 3]
    betas: Array

    @property
    def pose(self) -> Pose:
        return Pose(dict(zip(LAYOUTS[len(self.rotvecs)], rotations.from_rotvecs(self.rotvecs))))

    def camera(self, size: tuple[int, int]) -> Camera:
        fx, fy, cx, cy = (self.intrinsics * np.tile(size, 2)).tolist()
        return Camera(self.view, size, (fx, fy), (cx, cy))

    def entry(self) -> Entry:
        arrays = {
            "camera": _FROM_SMPL.T @ np.linalg.inv(self.view),
            "intrinsics": self.intrinsics,
            "pose": self.rotvecs @ _FROM_SMPL[:3, :3],
            "betas": self.betas,
        }
        return {"image": self.image, **{key: value.ravel().round(_DECIMALS).tolist() for key, value in arrays.items()}}


@dataclass(frozen=True, eq=False)
class Labels:
    entries: list[Label]
    body: BodyKind = "smpl"  # whose betas they hold
    credits: tuple[dict[str, Any], ...] = ()

    def for_body(self, kind: BodyKind) -> "Labels":
        """Betas mean nothing to another body, so they are dropped for one."""
        if kind == self.body:
            return self
        if any(label.betas.any() for label in self.entries):
            logging.getLogger(__name__).warning(_OTHER_BODY, self.body, kind)
        return replace(self, entries=[replace(label, betas=np.zeros(0)) for label in self.entries])

    def encode(self) -> bytes:
        images = [label.entry() for label in self.entries]
        return msgspec.json.encode(_File(body=self.body, credits=list(self.credits), images=images))


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_PICTURES:
        raise ShellsplatError(f"a dataset has 1 to {MAX_PICTURES:,} pictures, not {count:,}")


def parse_ours(content: bytes) -> Labels:
    parsed = parse_json(content)  # which takes the NaN that Python writes, so it can be named
    check_version(msgspec.convert(parsed, _Header).format_version, VERSION)
    file = msgspec.convert(parsed, _File)
    check_count(len(file.images))
    body = _BODY_NAMES.get(re.sub(r"[-+_ ]", "", file.body.lower()))
    if body is None:
        raise ValueError(f"its body is {file.body!r} instead of smpl or default")
    return Labels([_label(entry) for entry in file.images], body, read_credits(file.credits))


def parse_authors(content: bytes) -> Labels:
    rows = matlab.read_labels(content)
    check_count(len(rows))
    labels = []
    for name, values in sorted(rows):
        if len(values) != _AUTHORS_LENGTH:
            raise ValueError(f"the label of {name} has {len(values)} values instead of {_AUTHORS_LENGTH}")
        parts = {key: np.array(values)[span] for key, span in _AUTHORS_LAYOUT.items()}
        labels.append(_label({"image": name, "mask": name.replace("images", "masks"), **parts}))
    return Labels(labels)


def _label(entry: Entry) -> Label:
    image = str(Entries(entry)["image"])
    if unknown := entry.keys() - _KEYS:
        raise ValueError(f"the label of {image} has {min(unknown)!r}, which is none of {', '.join(_KEYS)}")
    entry = {"translation": (0, 0, 0), "betas": ()} | entry
    intrinsics = _numbers(entry, "intrinsics", [4], _MAX_LENGTH)
    if intrinsics[:2].min() <= 0:
        raise ValueError(f"the focal lengths of {image} are not positive")
    rotvecs = _numbers(entry, "pose", [3 * count for count in LAYOUTS], _MAX_ANGLE).reshape(-1, 3)
    betas = _numbers(entry, "betas", range(_MAX_BETAS + 1), _MAX_BETA)
    mask = str(entry["mask"]) if entry.get("mask") else None
    return Label(image, mask, _view(entry), intrinsics, rotvecs @ _FROM_SMPL[:3, :3].T, betas)


def _view(entry: Entry) -> Array:
    """[4, 4] from our axes to the camera's."""
    to_world = _numbers(entry, "camera", [16], _MAX_LENGTH).reshape(4, 4)
    rotation = to_world[:3, :3]
    position = to_world[:3, 3] - _numbers(entry, "translation", [3], _MAX_LENGTH)
    orthonormal = np.abs(rotation @ rotation.T - np.eye(3)).max() <= _ROTATION_TOLERANCE
    if not orthonormal or np.linalg.det(rotation) < 0 or np.abs(to_world[3, :3]).max() > _LAST_ROW_TOLERANCE:
        raise ValueError(f"the camera of {entry['image']} is not a rotation and a position, row by row")
    return np.vstack([np.column_stack([rotation.T, -rotation.T @ position]), (0, 0, 0, 1)]) @ _FROM_SMPL.T


def _numbers(entry: Entry, key: str, counts: Container[int], limit: float) -> Array:
    """An entry's values, flat, however they are nested."""
    image = entry["image"]
    if entry.get(key) is None:
        raise ValueError(f"the label of {image} has no {key}")
    try:
        values = np.array(entry[key], float).ravel()
    except (ValueError, TypeError, OverflowError):
        values = np.array([np.nan])
    if not (np.abs(values) < limit).all():
        raise ValueError(f"the {key} of {image} must be finite numbers under {limit}")
    if len(values) not in counts:
        raise ValueError(f"the {key} of {image} cannot have {len(values)} values")
    return values
