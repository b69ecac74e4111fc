"""Joins the deforming bones of a generated Rigify rig into one skeleton.

Rigify hangs each part's DEF bones from an ORG bone, which lies among the controls. An export that drops those leaves
thighs, shoulders and upper arms hanging from nothing.
"""

import re

from shellsplat.core.arrays import Array

DEFORMING = "DEF-"
SPINE = re.compile(r"DEF-spine(\.\d+)?")  # from the pelvis to the head
_ORIGINAL = "ORG-"
_USUAL_SPINE_BONES = 7
_ABOVE_CHEST = 3  # of the spine's bones: two of the neck, and the head
_LIMB_ROOTS = ("DEF-thigh.L", "DEF-thigh.R", "DEF-upper_arm.L", "DEF-upper_arm.R")


def rejoined(names: tuple[str, ...], parents: Array, chosen_chest: str | None = None) -> tuple[list[int], bool]:
    """Each bone's parent, which may now come after it, and whether the bone that carries the arms is a guess.

    Other skeletons keep their parents.
    """
    indices = {name: bone for bone, name in enumerate(names)}
    joined = [int(parent) for parent in parents]
    loose = set()
    for bone, name in enumerate(names):
        if name.startswith(DEFORMING):
            above = _deforming_ancestor(bone, names, joined, indices)
            if above is None:
                loose.add(name)
            else:
                joined[bone] = above
    spine = [bone for bone, name in enumerate(names) if SPINE.fullmatch(name)]
    if not spine or not loose.issuperset(_LIMB_ROOTS):
        return joined, False
    chest = spine[max(len(spine) - 1 - _ABOVE_CHEST, len(spine) // 2)]
    if chosen_chest in indices and indices[chosen_chest] in spine:
        chest = indices[chosen_chest]
    for side in "LR":
        collar = f"DEF-shoulder.{side}"
        carriers = {"thigh": spine[0], "shoulder": chest, "upper_arm": indices.get(collar, chest)}
        for part, carrier in carriers.items():
            name = f"{DEFORMING}{part}.{side}"
            if name in loose and not _hangs_from(carrier, indices[name], joined):
                joined[indices[name]] = carrier
    return joined, len(spine) != _USUAL_SPINE_BONES


def _deforming_ancestor(bone: int, names: tuple[str, ...], parents: list[int], indices: dict[str, int]) -> int | None:
    """The nearest DEF bone above a bone. An ORG bone stands for the DEF bone of its name."""
    above = parents[bone]
    while above >= 0:
        twin = indices.get(names[above].replace(_ORIGINAL, DEFORMING, 1), above)
        if names[twin].startswith(DEFORMING) and not _hangs_from(twin, bone, parents):
            return twin
        above = parents[above]
    return None


def _hangs_from(bone: int, other: int, parents: list[int]) -> bool:
    while bone >= 0 and bone != other:
        bone = parents[bone]
    return bone == other
