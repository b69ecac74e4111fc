"""`shellsplat study build`: a folder `site` to publish, and beside it `key.csv` to keep."""

import csv
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from shellsplat.avatar.avatar import Avatar, simplify
from shellsplat.core.arrays import Array
from shellsplat.core.cleanup import scratch
from shellsplat.core.credits import write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.video import write_video
from shellsplat.study.stimuli import CRF, FPS, LODS, MOTIONS, PIXELS, PRACTICE_MOTION, camera_for, cycle, paired

_SIDES = ("left", "right")
_PRACTICE = ((3_000, 100), (12_000, 80))  # lod and pixels
CLIPS = len(_SIDES) * len(MOTIONS) * len(LODS) * len(PIXELS) + len(_PRACTICE)
_MIN_SECONDS = 0.1
_MAX_SECONDS = 60
_NAME_BYTES = 6
_FILE_TIME = 1e9  # for every clip, since the order of writing would tell the sides


class _Clip(NamedTuple):
    """A row of the key."""

    clip: str
    block: str
    motion: str
    lod: int
    pixels: int
    reference_side: str


def build_study(folder: PathLike, avatar: Avatar, seconds: float = 5) -> Iterator[Path]:
    """Yields each clip as it is finished. Nothing appears in `folder` until all are."""
    target = Path(folder)
    if (target / "key.csv").exists() or (target / "site").exists():
        raise ShellsplatError(f"{target} already holds a study, whose responses need its key; choose another folder")
    if len(avatar.posed()) <= max(LODS) or not _MIN_SECONDS <= seconds <= _MAX_SECONDS:
        lengths = f"{_MIN_SECONDS} to {_MAX_SECONDS} seconds"
        raise ShellsplatError(f"a study needs an avatar of over {max(LODS):,} Gaussians, and clips of {lengths}")
    target.mkdir(parents=True, exist_ok=True)
    with scratch(target) as staging:
        site = Path(shutil.copytree(Path(__file__).with_name("page"), staging / "site"))
        key = []
        for clip, pictures in _clips(avatar, round(seconds * FPS)):
            path = site / "clips" / f"{clip.clip}.mp4"
            write_video(path, pictures, FPS, CRF)
            os.utime(path, (_FILE_TIME, _FILE_TIME))
            key.append(clip)
            yield path
        key.sort()
        blocks = {block: [clip.clip for clip in key if clip.block == block] for block in ("practice", "main")}
        listing = json.dumps({"id": secrets.token_hex(_NAME_BYTES), **blocks})
        (site / "clips.js").write_text(f"const STUDY = {listing};\n", "utf-8")
        write_credits(site / "avatar", avatar.credits)
        with (staging / "key.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([_Clip._fields, *key])
        for name in ("key.csv", "site"):
            (staging / name).replace(target / name)


def _clips(avatar: Avatar, frames: int) -> Iterator[tuple[_Clip, Iterator[Array]]]:
    simplified = {lod: simplify(avatar, lod) for lod in LODS}
    for motion, pixels in product(MOTIONS, PIXELS):
        camera = camera_for(avatar, pixels)
        full = cycle(avatar, MOTIONS[motion], camera, frames)
        for lod in LODS:
            merged = cycle(simplified[lod], MOTIONS[motion], camera, frames)
            for side in _SIDES:
                yield _Clip(_name(), "main", motion, lod, pixels, side), paired(full, merged, side, frames)
    for (lod, pixels), side in zip(_PRACTICE, secrets.SystemRandom().sample(_SIDES, len(_SIDES))):
        camera = camera_for(avatar, pixels)
        full = cycle(avatar, PRACTICE_MOTION, camera, frames)
        merged = cycle(simplified[lod], PRACTICE_MOTION, camera, frames)
        yield _Clip(_name(), "practice", PRACTICE_MOTION, lod, pixels, side), paired(full, merged, side, frames)


def _name() -> str:
    return f"clip{secrets.token_hex(_NAME_BYTES)}"
