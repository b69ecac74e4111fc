"""The labels of a dataset, in our layout or the GSM authors'. docs/formats.md describes both."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shellsplat.body.joints import LAYOUTS
from shellsplat.body.linear_model import UPRIGHT
from shellsplat.body.pose import Pose
from shellsplat.core.validation import check_version
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.credits import read_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm import matlab
from shellsplat.rendering.camera import Camera

VERSION = 1
MOST = 1_000_000  # pictures
OURS, AUTHORS = "labels.json", "dataset.mat"
_KEYS = ("image", "mask", "camera", "intrinsics", "pose", "betas", "translation")
_AXES = np.eye(4)
_AXES[:3, :3] = rotations.to_matrices(UPRIGHT)


@dataclass(frozen=True, eq=False)
class Label:
    """In our axes, with SMPL's origin at zero."""

    image: str
    mask: str | None  # None if the image's alpha is the mask
    view: Array  # [4, 4] world to camera
    lens: Array  # fx, fy, cx, cy as shares of the image's width and height
    rotvecs: Array  # [J, 3]
    betas: Array

    @property
    def pose(self) -> Pose:
        return Pose(dict(zip(LAYOUTS[len(self.rotvecs)], rotations.from_rotvecs(self.rotvecs))))

    def camera(self, size: tuple[int, int]) -> Camera:
        fx, fy, cx, cy = (self.lens * np.tile(size, 2)).tolist()
        return Camera(self.view, size, (fx, fy), (cx, cy))

    def entry(self) -> dict[str, Any]:
        """As labels.json holds it."""
        arrays = {
            "camera": _AXES.T @ np.linalg.inv(self.view),
            "intrinsics": self.lens,
            "pose": self.rotvecs @ _AXES[:3, :3],
            "betas": self.betas,
        }
        return {"image": self.image, **{key: value.ravel().round(6).tolist() for key, value in arrays.items()}}


@dataclass(frozen=True, eq=False)
class Labels:
    entries: list[Label]
    body: str = "smpl"  # whose betas they hold
    credits: tuple[dict[str, Any], ...] = ()

    def for_body(self, kind: str) -> "Labels":
        """Betas mean nothing to another body, so they are dropped for one."""
        if kind == self.body:
            return self
        return replace(self, entries=[replace(label, betas=np.zeros(0)) for label in self.entries])

    def encode(self) -> bytes:
        images = [label.entry() for label in self.entries]
        return json.dumps(
            {"format_version": VERSION, "body": self.body, "credits": self.credits, "images": images}
        ).encode()


def check_count(count: int) -> None:
    if not 1 <= count <= MOST:
        raise ShellsplatError(f"a dataset has 1 to {MOST:,} pictures, not {count:,}")


def parse_ours(content: bytes) -> Labels:
    found = json.loads(content)
    check_version(found.get("format_version", VERSION), VERSION)
    if (body := found.get("body", "smpl")) not in ("smpl", "default"):
        raise ValueError(f"its body is {body!r} instead of smpl or default")
    check_count(len(found["images"]))
    return Labels([_label(entry) for entry in found["images"]], body, read_credits(found.get("credits", ())))


def parse_authors(content: bytes) -> Labels:
    rows = matlab.read_labels(content)
    check_count(len(rows))
    entries = []
    for name, values in sorted(rows):
        if len(values) != 107:
            raise ValueError(f"the label of {name} has {len(values)} values instead of 107")
        parts = {"camera": values[:16], "intrinsics": [values[k] for k in (16, 20, 18, 21)], "pose": values[25:97]}
        entries.append(_label({"image": name, "mask": name.replace("images", "masks"), **parts, "betas": values[97:]}))
    return Labels(entries)


def _label(entry: dict[str, Any]) -> Label:
    image = str(entry["image"])
    if unknown := entry.keys() - _KEYS:
        raise ValueError(f"the label of {image} has {min(unknown)!r}, which is none of {', '.join(_KEYS)}")

    def numbers(key: str, counts: Any, most: float, absent: Any = None) -> Array:
        if (given := entry.get(key, absent)) is None:
            raise ValueError(f"the label of {image} has no {key}")
        try:
            values = np.array(given, float).ravel()
        except (ValueError, TypeError):
            values = np.array([np.nan])
        if not (np.abs(values) < most).all():
            raise ValueError(f"the {key} of {image} must be finite numbers under {most}")
        if len(values) not in counts:
            raise ValueError(f"the {key} of {image} cannot have {len(values)} values")
        return values

    to_world, lens = numbers("camera", [16], 1000).reshape(4, 4), numbers("intrinsics", [4], 1000)
    turn, position = to_world[:3, :3], to_world[:3, 3] - numbers("translation", [3], 1000, np.zeros(3))
    if (
        np.abs(turn @ turn.T - np.eye(3)).max() > 0.01
        or np.linalg.det(turn) < 0
        or np.abs(to_world[3, :3]).max() > 1e-4
    ):
        raise ValueError(f"the camera of {image} is not a rotation and a position, row by row")
    if lens[:2].min() <= 0:
        raise ValueError(f"the focal lengths of {image} are not positive")
    view = np.vstack([np.column_stack([turn.T, -turn.T @ position]), (0, 0, 0, 1)]) @ _AXES.T
    rotvecs = numbers("pose", [3 * count for count in LAYOUTS], 100).reshape(-1, 3) @ _AXES[:3, :3].T
    mask = entry.get("mask")
    return Label(image, mask and str(mask), view, lens, rotvecs, numbers("betas", range(401), 20, ()))
