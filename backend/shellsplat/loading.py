"""Opening models, avatars and motions."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.storage import read_avatar
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.amass import read_amass
from shellsplat.formats.bvh import read_bvh
from shellsplat.motion import builtin
from shellsplat.motion.motion import Motion
from shellsplat.motion.retarget import retarget

if TYPE_CHECKING:
    from shellsplat.gsm.model import GsmModel
    from shellsplat.wardrobe.model import Model

DEFAULT_MODEL = Path(__file__).parent / "data" / "default"


def load_model(folder: PathLike | None = None) -> "Model | GsmModel":
    """The model in a folder, or the one that ships with Shellsplat."""
    from shellsplat.wardrobe.model_file import read_model  # imports torch

    return _default_model() if folder is None else read_model(Path(folder))


@cache
def _default_model() -> "Model | GsmModel":
    return load_model(DEFAULT_MODEL)


def load_avatar(path: PathLike) -> Avatar:
    return read_avatar(path)


def load_motion(source: PathLike, fps: float | None = None, up: str | None = None) -> Motion:
    """A built-in motion by name, or a .bvh or .npz file. `fps` and `up` override what the file says or suggests."""
    path = Path(source)
    if str(source).lower() in builtin.NAMES:
        motion = builtin.built_in(str(source).lower())
    elif path.suffix.lower() == ".bvh":
        motion = retarget(read_bvh(path), up)
    elif path.suffix.lower() == ".npz":
        motion = read_amass(path, up)
    else:
        raise ShellsplatError(f"{source} is neither a .bvh or .npz file nor one of {', '.join(builtin.NAMES)}")
    return motion if fps is None else replace(motion, fps=fps)
