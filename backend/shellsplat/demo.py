"""`shellsplat demo`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shellsplat.core.credits import write_credits
from shellsplat.formats.images import write_image
from shellsplat.formats.video import write_video
from shellsplat.loading import load_model, load_motion
from shellsplat.rendering.pictures import render_frames
from shellsplat.rendering.sheets import grid, shot

_SEEDS = range(24, 36)


def make_demo(folder: Path) -> Iterator[Path]:
    """Yields each file once it is written."""
    model = load_model()
    walk = load_motion("walk")
    people = [model.generate(seed) for seed in _SEEDS]
    bodies = [shot(person, "front", 480) for person in people]
    faces = [shot(person, "portrait", 240) for person in people]
    write_credits(folder / "demo", [credit for person in people for credit in person.credits])
    write_image(folder / "avatars.jpg", grid([np.vstack(pair) for pair in zip(bodies, faces)], 6))
    yield folder / "avatars.jpg"

    first = people[2]
    second = people[8]
    swaps = [
        first,
        second,
        first.redress(second, "upper"),
        second.redress(first, "upper"),
        first.redress(second, "outfit"),
    ]
    write_image(folder / "redress.jpg", grid([shot(avatar, "front", 560) for avatar in swaps], len(swaps)))
    yield folder / "redress.jpg"

    poses = list(walk) * 3
    columns = (render_frames(person, poses, (320, 640), view=view) for person, view in zip(people, (35, 10, -10, -35)))
    write_video(folder / "walk.mp4", (np.hstack([frame.rgba for frame in row]) for row in zip(*columns)), walk.fps)
    yield folder / "walk.mp4"
