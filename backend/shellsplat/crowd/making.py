"""From settings to a crowd."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.crowd.clips import looping
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.defaults import MOTION_WEIGHTS
from shellsplat.crowd.grounds import Grid, Ground
from shellsplat.crowd.members import sample_members
from shellsplat.crowd.routes import Places, Routes, pack
from shellsplat.crowd.templates import Templates
from shellsplat.loading import load_motion
from shellsplat.motion.motion import Motion

MotionWeights = Mapping[str, float] | Mapping[PathLike, float]  # by name or file

MAX_PEOPLE = 100_000
_LEAST_SPACING = 0.8  # metres
_MOST_SPACING = 1000
# Routes cannot use every place, least of all where nobody stands between them or where they are close together.
_SPARE_WITHOUT_STANDERS = 0.3  # places for each person
_ROOMY_SPACING = 1.15
_SMALLEST_ROUTE = 4  # places
# Streams of random numbers.
_LAYOUT = 0
_MEMBERS = 1


def make_crowd(
    count: int = 1000,
    seed: int = 0,
    *,
    spacing: float = 1.3,
    templates: int = 64,
    motions: MotionWeights = MOTION_WEIGHTS,
    ground: Ground | None = None,
    model: PathLike | None = None,
    avatars: Sequence[Avatar] = (),
    progress: Callable[[float], object] | None = None,
) -> Crowd:
    """`motions` says how common each built-in motion or file is.

    `avatars` join the generated templates, which may then be 0. Each is there at least once, in its own clothes.
    Templates that are not cached yet are built, and `progress` is told the share of them that is ready.
    """
    steps = crowd_steps(count, seed, spacing, templates, motions, ground, model, avatars)
    while True:
        try:
            share = next(steps)
        except StopIteration as finished:
            return finished.value
        if progress is not None:
            progress(share)


def crowd_steps(
    count: int,
    seed: int,
    spacing: float,
    templates: int,
    motions: MotionWeights,
    ground: Ground | None,
    model: PathLike | None,
    avatars: Sequence[Avatar] = (),
) -> Generator[float, None, Crowd]:
    """`make_crowd` as a job that yields its progress, and can be cancelled there. Bad settings are refused first."""
    clips, routes, places = _laid_out(count, seed, spacing, motions, ground or Grid())
    if len(avatars) > count:
        raise ShellsplatError(f"a crowd of {count} has no room for {len(avatars)} avatars")
    library = Templates(min(templates, count - len(avatars)), model, guests=avatars)
    hip_heights = []
    for template in library:
        hip_heights.append(template.skeleton.hip_height)
        yield len(hip_heights) / library.count
    starts = routes.points[places.firsts + (places.starts * places.samples).astype(int)]
    members = sample_members(starts, library, np.random.default_rng([seed, _MEMBERS]))
    return Crowd(library, clips, routes, places, members, np.array(hip_heights))


def _laid_out(
    count: int, seed: int, spacing: float, motions: MotionWeights, ground: Ground
) -> tuple[list[Motion], Routes, Places]:
    if not 1 <= count <= MAX_PEOPLE:
        raise ShellsplatError(f"a crowd has 1 to {MAX_PEOPLE:,} people, not {count:,}")
    if not _LEAST_SPACING <= spacing <= _MOST_SPACING or seed < 0:
        raise ShellsplatError(
            f"a crowd needs a spacing of {_LEAST_SPACING} to {_MOST_SPACING} metres and a seed that is not negative"
        )
    weights = np.array(list(motions.values()), float)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.sum() > 0):
        raise ShellsplatError("a crowd needs at least one motion with a positive weight, and no negative ones")
    clips = [looping(load_motion(source)) for source in motions]
    travels = np.array([clip.stride.any() for clip in clips])
    needed = count
    if travels.any():
        spare = (0 if weights[~travels].any() else _SPARE_WITHOUT_STANDERS) + max(_ROOMY_SPACING - spacing, 0)
        needed = math.ceil(count * (1 + spare)) + _SMALLEST_ROUTE
    random = np.random.default_rng([seed, _LAYOUT])
    return clips, *pack(ground.lattice(needed, spacing), count, weights / weights.sum(), travels, random)
