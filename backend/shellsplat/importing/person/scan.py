"""One person, taken out of a file and stood upright, before any body is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians


class Keypoint(NamedTuple):
    position: Array  # [3]
    confidence: float  # from 0 to 1


class OwnRig(NamedTuple):
    """The rig that a character came with, in SMPL-H's terms."""

    joints: Mapping[str, Array]  # [3] each, for the joints that it has, in the pose that the Gaussians are in
    skin_weights: SkinWeights  # of the Gaussians, counting the joints of `SMPL_H`


@dataclass(frozen=True, eq=False)
class Scan:
    """In metres, with Z up, the soles on z = 0, the hips over the origin and the trunk facing -Y."""

    name: str
    gaussians: Gaussians  # of the person and what they hold. A mesh's also have `albedo` and `occlusion`.
    keypoints: Mapping[str, Keypoint]  # by the names in keypoints.py. Those that were not found are left out.
    to_scan: Array  # [4, 4] from the space that the file was read into
    antialiased: bool = False
    rig: OwnRig | None = None
    credits: tuple[dict[str, Any], ...] = ()
    notes: list[str] = field(default_factory=list)  # sentences for the artist: what was assumed, and what removed
