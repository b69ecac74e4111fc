"""Calls that give Blender a crowd as tables for its geometry nodes."""

from collections.abc import Generator
from typing import Any

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.archives import write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.crowd import grounds
from shellsplat.crowd.crowd import Crowd, plan, populate
from shellsplat.crowd.detail import COUNTS, Thresholds
from shellsplat.crowd.drawing import HEIGHT
from shellsplat.crowd.layout_file import read_layout, write_layout
from shellsplat.crowd.templates import Templates
from shellsplat.rendering.instances import TintMask
from shellsplat.server.response import write_response


def crowd(
    output: str, model: str, count: int, seed: int, spacing: float, templates: int, motions: dict[Any, float],
    finest: int, ground: str | None = None, thresholds: str | None = None,
) -> Generator[float, None, dict[str, Any]]:  # fmt: skip
    """Writes OUTPUT.source.npz and OUTPUT.drawn.npz. `ground` is an archive of `points`, with `faces` for a mesh."""
    heights = (Thresholds.load(thresholds) if thresholds else Thresholds()).heights()
    layout, library = (
        plan(count, seed, spacing, motions, _ground(ground)),
        Templates(min(templates, count), model or None),
    )
    for done, _ in enumerate(library, 1):
        yield done / (library.count + 1)
    people = populate(layout, library, seed)
    levels = [level for level, size in enumerate(COUNTS, 1) if size <= max(finest, COUNTS[-1])]
    write_layout(f"{output}.source.npz", people)
    write_archive(
        f"{output}.drawn.npz",
        _library(people, levels) | _tables(people) | {"heights": heights[levels[0] - 1 :] / HEIGHT},
    )
    credits = list({tuple(credit.values()): credit for credit in people.credits}.values())
    return {"counts": [COUNTS[level - 1] for level in levels], "slots": len(SLOTS), "credits": credits}


def promote(output: str, model: str, source: str, index: int, seconds: list[float]) -> dict[str, Any]:
    """One person as an avatar. OUTPUT.motion.npz has what they do and where they are at those times."""
    people = read_layout(source, model or None)
    description = write_response(people.avatar(index), output)
    points, headings, phases = people.state_at(np.array(seconds), index)
    motion = people.motions[people.places.motions[index]]
    played, size = motion.at(phases * motion.seconds), people.members.sizes[index]
    track = {"quats": played.quats, "travel": played.root_motion, "points": points, "headings": np.unwrap(headings)}
    write_archive(f"{output}.motion.npz", track)
    return {"avatar": description, "size": float(size), "name": motion.name, "joints": motion.joints}


def _ground(path: str | None) -> grounds.Ground:
    if path is None:
        return grounds.Grid()
    with np.load(path) as arrays:
        return (
            grounds.Surface(arrays["points"], arrays["faces"]) if "faces" in arrays else grounds.Path(arrays["points"])
        )


def _library(people: Crowd, levels: list[int]) -> dict[str, Array]:
    """All sections end to end. Row `(template * levels + level) * 2 + is_outfit` of `bounds` is where one starts."""
    sections = [rigged for template in people.templates for level in levels for rigged in template.sections(level)]
    gaussians = Gaussians.concatenate([each.gaussians for each in sections])
    skin_weights = SkinWeights.concatenate([each.skin_weights for each in sections if each.skin_weights])
    tint_mask = TintMask.concatenate([each.tint_mask for each in sections if each.tint_mask])
    counts = [len(each.gaussians) for each in sections]
    tint_mask.strengths[
        (tint_mask.layers == SLOTS.index("skin")) & (np.repeat(np.arange(len(counts)), counts) % 2 == 0)
    ] = 0
    columns = gaussians.columns() | skin_weights.columns() | tint_mask.columns()
    return columns | {"bounds": np.cumsum([0, *counts])}


def _tables(people: Crowd) -> dict[str, Array]:
    places, members, clips, (cycles, laps) = people.places, people.members, people.clips, people.rates
    return {
        "starts": people.state_at(0)[0],
        "member/head": members.heads,
        "member/outfit": members.outfits,
        "member/size": members.sizes,
        "member/dither": members.dithers,
        "member/route_first": places.firsts,
        "member/route_count": places.samples,
        "member/route_start": places.starts,
        "member/route_rate": laps,
        "member/clip_first": people.families * clips.frames + clips.firsts[places.motions],
        "member/clip_count": clips.lengths[places.motions],
        "member/clip_start": members.phases,
        "member/clip_rate": cycles,
        "tints": members.tints,
        "route_points": people.routes.points,
        "route_directions": np.pad(people.routes.directions, ((0, 0), (0, 1))),
        "clip_turns": clips.quats,
        "clip_shifts": clips.translations,
    }
