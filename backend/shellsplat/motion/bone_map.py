"""Which bone of a foreign skeleton drives each of our joints, and the file in which artists correct that."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from shellsplat.body.joints import BODY, HANDS, SIDES
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, check_size, read_json, reading
from shellsplat.core.validation import check_version
from shellsplat.core.writing import write_bytes

VERSION = 1
ChosenBones = Mapping[str, str]  # by joint; "" for no bone
LIMB_JOINTS = tuple(
    f"{side}_{name}" for name in ("wrist", "ankle", "elbow", "knee", "shoulder", "hip") for side in SIDES
)
REQUIRED = (*LIMB_JOINTS, "pelvis", "spine3")
_MAX_LISTED = 24
_MAX_MEBIBYTES = 1


@dataclass(frozen=True)
class BoneMap:
    joints: dict[str, str]  # the bone of each joint that has one, or "" where it was chosen to have none
    bones: tuple[str, ...]  # all of the skeleton's
    chosen: tuple[str, ...] = ()  # the joints whose bones were given rather than found
    unsure: tuple[str, ...] = ()  # the joints for which what was found is doubtful

    @property
    def missing(self) -> list[str]:
        """The joints that need a bone before the motion can be used."""
        return [joint for joint in REQUIRED if not self.joints.get(joint)]

    @property
    def unmapped(self) -> list[str]:
        """The bones that drive no joint."""
        return [bone for bone in self.bones if bone not in self.joints.values()]

    def save(self, path: PathLike) -> None:
        """As JSON to edit, with null for each joint that is left to be found. It replaces only another bone map."""
        if Path(path).suffix.lower() != ".json":
            raise ShellsplatError(f"cannot write {path}: a bone map's name ends in .json")
        if Path(path).is_file() and Path(path).stat().st_size:
            try:
                chosen_bones(path)
            except ShellsplatError as error:
                raise ShellsplatError(f"will not replace {path}, which is not a bone map") from error
        joints = {joint: self.joints[joint] if joint in self.chosen else None for joint in BODY + HANDS}
        found = {joint: bone for joint, bone in self.joints.items() if joint not in self.chosen}
        content = {"format_version": VERSION, "joints": joints, "found": found, "unmapped": self.unmapped}
        write_bytes(path, json.dumps(content, indent=2, ensure_ascii=False).encode())


@dataclass
class _File:
    joints: dict[str, str | None]
    format_version: int = VERSION


def chosen_bones(source: PathLike | Mapping[str, str | None] | None) -> dict[str, str]:
    """The choices in a bone map's file or in a mapping, without the joints that they leave to be found."""
    if source is None or isinstance(source, Mapping):
        choices = source or {}
    else:
        with reading(source, "a bone map"):
            check_size(Path(source).stat().st_size, _MAX_MEBIBYTES)
            content = read_json(source, _File)
            check_version(content.format_version, VERSION)
        choices = content.joints
    if unknown := [str(joint) for joint in choices if joint not in BODY + HANDS]:
        raise ShellsplatError(f"a bone map's keys are SMPL's joints, such as left_wrist, and not {listed(unknown)}")
    if unnamed := [joint for joint, bone in choices.items() if not isinstance(bone, str | None)]:
        raise ShellsplatError(f"a bone map gives each joint a bone's name, and does not for {listed(unnamed)}")
    return {joint: bone for joint, bone in choices.items() if bone is not None}


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more or "none"
