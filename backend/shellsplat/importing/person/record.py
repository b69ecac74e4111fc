"""What an imported avatar notes of its import, in its origin. With that it can be corrected without its file."""

from typing import Annotated, Any

import msgspec
import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.rig_edits import Point
from shellsplat.body.pose import Pose
from shellsplat.core.errors import ShellsplatError
from shellsplat.importing.person.figure import PROPORTION_SPREADS

KEY = "import"
_Proportions = Annotated[
    list[float], msgspec.Meta(min_length=len(PROPORTION_SPREADS), max_length=len(PROPORTION_SPREADS))
]


class Record(msgspec.Struct):
    name: str
    capture: Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]
    notes: list[str]  # for the artist
    clothes: list[str]  # the slots that the scan's garments went into
    props: dict[str, str]  # the bone of each
    quats: dict[str, tuple[float, float, float, float]]  # of the scanned pose
    root_motion: Point
    proportions: _Proportions
    joint_moves: dict[str, Point]  # as they were fitted. Any other move is the artist's.
    pinned: list[str]  # joints that a character's rig or the artist has placed

    @classmethod
    def of(cls, avatar: Avatar) -> "Record":
        if KEY not in avatar.origin:
            raise ShellsplatError("this avatar was not imported from a scan or a character")
        try:
            return msgspec.convert(avatar.origin[KEY], cls)
        except msgspec.ValidationError as error:
            raise ShellsplatError(f"this avatar's record of its import is damaged: {error}") from error

    def plain(self) -> dict[str, Any]:
        """As a file gives it back."""
        return msgspec.json.decode(msgspec.json.encode(self))

    @property
    def pose(self) -> Pose:
        return Pose({name: np.array(quat) for name, quat in self.quats.items()}, np.array(self.root_motion))


def scanned_pose(avatar: Avatar) -> Pose:
    """The pose in which an imported avatar is the scan that it came from."""
    return Record.of(avatar).pose
