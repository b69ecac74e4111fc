"""Opening models, avatars and motions."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from shellsplat.avatar import storage
from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import Model
from shellsplat.core.archives import open_archive
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.validation import check_version
from shellsplat.formats import amass
from shellsplat.formats.bvh import read_bvh
from shellsplat.migrations import avatar_v1, model_kind_v2
from shellsplat.motion import builtin
from shellsplat.motion.bone_map import BoneMap, ChosenBones, chosen_bones
from shellsplat.motion.matching import matched_bones
from shellsplat.motion.motion import Motion
from shellsplat.motion.retarget import retarget
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import read_kind, read_version
from shellsplat.wardrobe.model_file import read_wardrobe_model

DEFAULT_MODEL = Path(__file__).parent / "data" / "default"


def load_model(folder: PathLike | None = None) -> Model:
    """The model in a folder, or the one that ships with Shellsplat."""
    if folder is None:
        return default_model()
    path = Path(folder)
    is_old = read_version(path) <= model_kind_v2.LAST_VERSION
    kind = model_kind_v2.read_kind(path) if is_old else read_kind(path)
    # Only models with a network import torch.
    if kind == "gsm" and is_old:
        from shellsplat.migrations import gsm_model_v2

        return gsm_model_v2.read(path)
    if kind == "gsm":
        from shellsplat.gsm.model_file import read_gsm_model

        return read_gsm_model(path)
    if is_old:
        from shellsplat.migrations import wardrobe_model_v2

        return wardrobe_model_v2.read(path)
    return read_wardrobe_model(path)


@cache
def default_model() -> WardrobeModel:
    return read_wardrobe_model(DEFAULT_MODEL)


def load_avatar(path: PathLike) -> Avatar:
    with open_archive(path, "an avatar") as arrays:
        version = arrays["format_version"].item() if "format_version" in arrays else None
        check_version(version, storage.VERSION)
        if version == 1:
            return avatar_v1.repaired(avatar_v1.read(arrays), load_model)
        return Avatar.of(storage.from_arrays(arrays))


def load_motion(
    source: PathLike, fps: float | None = None, up: str | None = None, bones: PathLike | ChosenBones | None = None
) -> Motion:
    """A built-in motion by name, or a motion file. `fps` and `up` override what the file says or suggests.

    `bones` is a bone map for a BVH, as a file or as a mapping from joints to bones.
    """
    path = Path(source)
    if bones is not None:
        _check_has_bones(path)
    if str(source).lower() in builtin.NAMES:
        motion = builtin.built_in(str(source).lower())
    elif path.suffix.lower() == ".bvh":
        capture = read_bvh(path)
        motion = retarget(capture if fps is None else replace(capture, fps=fps), up, bones=chosen_bones(bones))
    elif path.suffix.lower() in amass.SUFFIXES or path.is_dir():
        motion = amass.read_amass(path, up, fps)
    else:
        raise ShellsplatError(
            f"{source} is neither a .bvh, {', '.join(amass.SUFFIXES)} file nor one of {', '.join(builtin.NAMES)}"
        )
    return motion if fps is None else replace(motion, fps=fps)


def map_bones(source: PathLike, bones: PathLike | ChosenBones | None = None) -> BoneMap:
    """Which bones of a BVH `load_motion` would use, even if they are too few."""
    _check_has_bones(Path(source))
    return matched_bones(read_bvh(Path(source)), chosen_bones(bones))


def _check_has_bones(path: Path) -> None:
    if path.suffix.lower() != ".bvh":
        raise ShellsplatError(f"bone maps are for .bvh files, and {path} has no bones of its own")
