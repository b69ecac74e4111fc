"""Motions from the files of AMASS, of pose estimators and of motion generators. Nothing in a pickle is run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from shellsplat.body.joints import BODY
from shellsplat.body.standard import STANDARD
from shellsplat.core import rotations
from shellsplat.core.archives import open_archive
from shellsplat.core.files import reading
from shellsplat.formats import pickles
from shellsplat.formats.generated_motions import POSITION_KEYS, read_kimodo, read_positions
from shellsplat.formats.smpl_parameters import SmplParameters, find_key, pose_key
from shellsplat.formats.tracks import read_easymocap, read_people
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import Motion
from shellsplat.motion.retarget import retarget
from shellsplat.motion.up_axis import UP_AXES

SUFFIXES = (".npz", ".smpl", ".pkl", ".pt", ".pth", ".npy", ".json")
_KIND = "a motion"


def read_amass(path: Path, up: str | None = None, fps: float | None = None) -> Motion:
    """From a file with one of SUFFIXES, or EasyMocap's folder."""
    source = _read(path)
    rate = source.fps if fps is None else fps
    if isinstance(source, Capture):
        return retarget(replace(source, fps=rate), up or "y")
    with reading(path, _KIND):
        source.check_speed()
    # SMPL's own T-pose has Y up, and its hips near the origin.
    rest = rotations.rotate(rotations.inverse(UP_AXES["y"]), STANDARD.joints - STANDARD.joints[0])
    body = replace(STANDARD, joints=rest).forward(source.body, source.translations)
    capture = Capture(path.stem, BODY, STANDARD.parents, rest, body.quats, body.apply(rest), rate)
    fingers = source.fingers
    if fingers is not None:
        fingers = rotations.multiply(rotations.multiply(UP_AXES["y"], fingers), rotations.inverse(UP_AXES["y"]))
    return retarget(capture, up or source.up, source.usual_up, fingers=fingers)


def _read(path: Path) -> SmplParameters | Capture:
    suffix = path.suffix.lower()
    if suffix in (".npz", ".smpl"):
        with open_archive(path, _KIND) as arrays:
            return _recognized(path.stem, arrays)
    with reading(path, _KIND):
        if suffix == ".json" or path.is_dir():
            return read_easymocap(path)
        content = pickles.load_npy(path) if suffix == ".npy" else pickles.load(path)
        is_table = isinstance(content, dict) and (len(content) or not isinstance(content, pickles.Record))
        return _recognized(path.stem, content if is_table else {POSITION_KEYS[0]: content})


def _recognized(name: str, entries: Mapping[Any, Any]) -> SmplParameters | Capture:
    if "global_rot_mats" in entries:
        return read_kimodo(name, entries)
    if not pose_key(entries) and (key := find_key(entries, *POSITION_KEYS)):
        return read_positions(name, entries, key)
    return read_people(entries)
