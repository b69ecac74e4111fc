"""What a Gaussian can carry. Each attribute is declared once, and files, merging and posing follow the declaration."""

import re
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from shellsplat.core.arrays import Array


class Rotation(Enum):
    """What happens to an attribute when its Gaussian turns."""

    NONE = auto()  # it has no direction, or is held in the Gaussian's own frame
    VECTOR = auto()


class Merge(Enum):
    """What a merged Gaussian gets from its members."""

    MEAN = auto()  # weighted by how much each hides
    DIRECTION = auto()  # that mean, at unit length
    NEAREST = auto()  # the value of the member nearest its centre
    HARMONICS = auto()  # that mean, taken in the merged Gaussian's frame


@dataclass(frozen=True)
class Attribute:
    width: int
    stored: str  # the NumPy type in files
    step: float = 0  # of the stored integers; 0 where values are stored as they are
    logarithmic: bool = False  # whether the steps are taken in the logarithm
    default: tuple[float, ...] = (0,)
    rotation: Rotation = Rotation.NONE
    merge: Merge = Merge.MEAN
    blender: str = ""  # its name on a point cloud, for attributes that Blender gets as they are
    blender_type: str = ""

    @property
    def dtype(self) -> np.dtype:
        """The type in memory."""
        return np.dtype(np.float32 if self.step else self.stored)

    def shape(self, count: int) -> tuple[int, ...]:
        return (count,) if self.width == 1 else (count, self.width)

    def filled(self, count: int) -> Array:
        return np.full(self.shape(count), self.default, self.dtype)

    def encode(self, values: Array) -> Array:
        if not self.step:
            return values.astype(self.stored, copy=False)
        limits = np.iinfo(self.stored)
        scaled = np.log(np.maximum(values, _SMALLEST)) if self.logarithmic else values
        steps = np.rint(scaled * np.float32(1 / self.step))
        return steps.clip(0.999 * limits.min, 0.999 * limits.max).astype(self.stored)

    def decode(self, stored: Array) -> Array:
        if not self.step:
            return np.ascontiguousarray(stored)
        values = np.multiply(stored, self.step, dtype=np.float32, order="C")
        return np.exp(values) if self.logarithmic else values


_SMALLEST = np.float32(1e-9)
_BYTE = 1 / 255
_LENGTH = 5e-5  # metres
_FLAG = Attribute(1, "u1", merge=Merge.NEAREST)
_INDEX = Attribute(1, "i4", merge=Merge.NEAREST)

ATTRIBUTES = {
    # Where a Gaussian is bound, and its shape.
    "triangles": _INDEX,
    "barys": Attribute(2, "i2", _BYTE),
    "offsets": Attribute(3, "i2", _LENGTH),
    "quats": Attribute(4, "i2", _BYTE, default=(1, 0, 0, 0)),
    "scales": Attribute(3, "i2", 0.02, logarithmic=True),
    # Its look.
    "opacities": Attribute(1, "i2", _BYTE),
    "albedo": Attribute(3, "i2", _BYTE),
    "occlusion": Attribute(1, "i2", _BYTE, default=(1,)),
    "normal": Attribute(3, "i2", _BYTE, rotation=Rotation.VECTOR, merge=Merge.DIRECTION),
    "harmonics1": Attribute(9, "i1", merge=Merge.HARMONICS),  # the bands of core/harmonics.py
    "harmonics2": Attribute(15, "i1", merge=Merge.HARMONICS),
    "harmonics3": Attribute(21, "i1", merge=Merge.HARMONICS),
    "uncompensated": _FLAG,  # drawn as plain 3DGS draws, even in an antialiased avatar
    # Its place in the model that made it.
    "anchors": _INDEX,
    "shells": _FLAG,
    "capture": _INDEX,  # avatar/captures.py
    "draped": _FLAG,  # of a cape or a poncho, which the arms move under
    # Masks and overrides. Those with a direction are in the frame of the Gaussian as it was made.
    "cut": _FLAG,
    "deleted": _FLAG,
    "move": Attribute(3, "i4", 1e-6),
    "turn": Attribute(4, "i4", 1e-6, default=(1, 0, 0, 0)),
    "resize": Attribute(3, "i4", 1e-5, logarithmic=True, default=(1,)),
    "fade": Attribute(1, "i4", 1e-5),
    "painted": _FLAG,
    "paint": Attribute(3, "i4", 1e-5),
    "ink": Attribute(4, "i2", _BYTE),  # of prints, which lie over the dye: sRGB times alpha, and alpha
    "added_by_print": _FLAG,
    "replaced_by_print": _FLAG,
}

_CUSTOM = re.compile(r"custom:(\w+):([fi])(1[0-6]|[1-9]):(.+)", re.DOTALL)


def custom_name(blender: str, blender_type: str, values: Array) -> str:
    """The name of an attribute that an artist added. It holds its own declaration, so it travels with its piece."""
    kind = "f" if values.dtype.kind == "f" else "i"
    return f"custom:{blender_type}:{kind}{np.prod(values.shape[1:], dtype=int)}:{blender}"


def attribute(name: str) -> Attribute:
    if name in ATTRIBUTES:
        return ATTRIBUTES[name]
    if (custom := _CUSTOM.fullmatch(name)) is None:
        raise ValueError(f"it has an attribute {name!r}, which this release does not know")
    blender_type, kind, width, blender = custom.groups()
    merge = Merge.MEAN if kind == "f" else Merge.NEAREST
    return Attribute(int(width), f"{kind}4", merge=merge, blender=blender, blender_type=blender_type)
