"""`shellsplat study build`: a folder `site` to publish, and beside it `key.csv` to keep."""

import csv
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.avatar import simplify
from shellsplat.core import cleanup as janitor
from shellsplat.core.credits import write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.video import write_video
from shellsplat.study.stimuli import CRF, FPS, LODS, MOTIONS, PIXELS, Condition, camera_for, cycle, paired

CLIPS = 2 * len(MOTIONS) * len(LODS) * len(PIXELS) + 2
_PRACTICE = (Condition("cyclical", 3_000, 100, ""), Condition("complex", 12_000, 80, ""))


def build_study(folder: PathLike, avatar: Avatar, seconds: float = 5) -> Iterator[Path]:
    """Yields each clip as it is finished. Nothing appears in `folder` until all are."""
    target = Path(folder)
    if (target / "key.csv").exists() or (target / "site").exists():
        raise ShellsplatError(f"{target} already holds a study, whose responses need its key; choose another folder")
    if len(avatar.posed()) <= max(LODS) or not 0.1 <= seconds <= 60:
        raise ShellsplatError(
            f"a study needs an avatar of over {max(LODS):,} Gaussians, and clips of 0.1 to 60 seconds"
        )
    target.mkdir(parents=True, exist_ok=True)
    with janitor.scratch(target) as scratch:
        site = Path(shutil.copytree(Path(__file__).with_name("page"), Path(scratch, "site")))
        key, frames, merged = [], round(seconds * FPS), {lod: simplify(avatar, lod) for lod in LODS}
        for motion, pixels in product(MOTIONS, PIXELS):
            camera = camera_for(avatar, pixels)
            full = cycle(avatar, motion, camera, frames)
            for lod, copy in merged.items():
                pictures, trials = cycle(copy, motion, camera, frames), [("left", "main"), ("right", "main")]
                trials += [(secrets.choice(("left", "right")), "practice")] * (
                    Condition(motion, lod, pixels, "") in _PRACTICE
                )
                for side, block in trials:
                    name = f"clip{secrets.token_hex(6)}"
                    write_video(site / "clips" / f"{name}.mp4", paired(full, pictures, side, frames), FPS, CRF)
                    os.utime(site / "clips" / f"{name}.mp4", (1e9, 1e9))  # the order of writing would tell the sides
                    key.append((name, block, motion, lod, pixels, side))
                    yield site / "clips" / f"{name}.mp4"
        key.sort()
        blocks = {block: [row[0] for row in key if row[1] == block] for block in ("practice", "main")}
        (site / "clips.js").write_text(
            f"const STUDY = {json.dumps({'id': secrets.token_hex(6), **blocks})};\n", "utf-8"
        )
        write_credits(site / "avatar", avatar.credits)
        with Path(scratch, "key.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("clip", "block", *Condition._fields), *key])
        for name in ("key.csv", "site"):
            Path(scratch, name).replace(target / name)
