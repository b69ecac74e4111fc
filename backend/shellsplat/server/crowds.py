"""Calls that give Blender a crowd as tables for its geometry nodes."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.crowd import grounds
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.detail import COUNTS, Thresholds
from shellsplat.crowd.drawing import HEIGHT
from shellsplat.crowd.making import crowd_steps
from shellsplat.crowd.storage import read_layout, write_layout
from shellsplat.server.point_looks import to_points
from shellsplat.server.response import write_response
from shellsplat.server.sources import Source, read_source


def crowd(
    output: str,
    model: str,
    count: int,
    seed: int,
    spacing: float,
    templates: int,
    motions: dict[str, float],
    finest: int,
    ground: str | None = None,
    thresholds: str | None = None,
    avatars: tuple[Source, ...] = (),
) -> Generator[float, None, dict[str, object]]:
    """Writes OUTPUT.source.npz and OUTPUT.drawn.npz. `ground` is an archive of `points`, with `faces` for a mesh."""
    heights = (Thresholds.load(thresholds) if thresholds else Thresholds()).heights()
    guests = [read_source(source) for source in avatars]
    people = yield from crowd_steps(count, seed, spacing, templates, motions, _ground(ground), model or None, guests)
    counts = [size for size in COUNTS if size <= max(finest, COUNTS[-1])]
    levels = [1 + COUNTS.index(size) for size in counts]
    write_layout(f"{output}.source.npz", people)
    limits = {"heights": heights[-len(counts) :] / HEIGHT}
    write_archive(f"{output}.drawn.npz", _library(people, levels) | _tables(people) | limits)
    return {"counts": counts, "slots": len(SLOTS), "credits": people.credits}


def promote(output: str, model: str, source: str, index: int, seconds: list[float]) -> dict[str, object]:
    """One person as an avatar. OUTPUT.motion.npz has what they do and where they are at those times."""
    people = read_layout(source, model or None)
    description = write_response(people.avatar(index), output)
    state = people.state_at(np.array(seconds), index)
    motion = people.motions[people.places.motions[index]]
    played = motion.at(state.phases * motion.seconds)
    track = {
        "quats": played.quats,
        "travel": played.root_motion,
        "points": state.positions,
        "headings": np.unwrap(state.headings),
    }
    write_archive(f"{output}.motion.npz", track)
    size = float(people.members.sizes[index])
    return {"avatar": description, "size": size, "name": motion.name, "joints": motion.joints}


def _ground(path: str | None) -> grounds.Ground | None:
    if path is None:
        return None
    with open_archive(path, "a crowd's ground") as arrays:
        if "faces" in arrays:
            return grounds.Surface(arrays["points"], arrays["faces"])
        return grounds.Path(arrays["points"])


def _library(people: Crowd, levels: list[int]) -> dict[str, Array]:
    """All parts end to end. Row `(template * levels + level) * 2 + is_outfit` of `bounds` is where one starts."""
    parts = [part for template in people.templates for level in levels for part in template.parts(level)]
    gaussians = Gaussians.concatenate([part.gaussians for part in parts])
    bare = [replace(part, gaussians=replace(part.gaussians, attributes={})).columns() for part in parts]
    columns = {name: np.concatenate([part[name] for part in bare]) for name in bare[0]}
    return columns | to_points(gaussians) | {"bounds": np.cumsum([0, *(len(part.gaussians) for part in parts)])}


def _tables(people: Crowd) -> dict[str, Array]:
    places = people.places
    members = people.members
    clips = people.clips
    return {
        "starts": people.state_at(0).positions,
        "member/head": members.heads,
        "member/outfit": members.outfits,
        "member/size": members.sizes,
        "member/dither": members.dithers,
        "member/route_first": places.firsts,
        "member/route_count": places.samples,
        "member/route_start": places.starts,
        "member/route_rate": people.rates.laps,
        "member/clip_first": clips.first_rows(people.families, places.motions),
        "member/clip_count": clips.lengths[places.motions],
        "member/clip_start": members.phases,
        "member/clip_rate": people.rates.cycles,
        "tints": members.tints,
        "route_points": people.routes.points,
        "route_directions": np.pad(people.routes.directions, ((0, 0), (0, 1))),
        "clip_turns": clips.quats,
        "clip_shifts": clips.translations,
    }
