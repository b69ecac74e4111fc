"""Results of video-to-motion tools, which track every person in a video. The one who is seen longest is taken."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.files import check_size, parse_json, reading
from shellsplat.formats.pickled_values import array, attributes, number, tensor
from shellsplat.formats.smpl_parameters import SmplParameters, find_key, pose_key, read_parameters, stated_fps
from shellsplat.motion.motion import check_frames

Track = dict[int, dict[str, Any]]  # one person's parameters, by the number of the frame
_MAX_JSON_MEBIBYTES = 256
# 4DHumans places people for a focal length of 5,000 pixels on a picture of 256. An ordinary lens has about 300.
_DEPTH_SCALE = 300 / 5000
_DEPTH_WINDOW = 9  # frames; its depth comes from the person's size in each picture, which flickers


def read_people(entries: Mapping[Any, Any]) -> SmplParameters:
    """From a file's top-level entries, which may also be one person's parameters."""
    if "smpl_params_global" in entries:  # GVHMR
        parameters = replace(read_parameters(attributes(entries["smpl_params_global"])), up="y")
        return replace(parameters, fps=stated_fps(entries, parameters.fps))
    groups = [each for each in entries.values() if isinstance(each, dict)] if isinstance(entries, dict) else []
    if frames := [group for group in groups if {"time", "tid", "smpl", "camera"} <= group.keys()]:
        return _read_4d_humans(frames)
    people = [] if pose_key(entries) else [group for group in groups if pose_key(group)]  # WHAM and VIBE
    if not people:
        return read_parameters(entries)
    longest = max(map(_read_person, people), key=lambda person: len(person.body))
    return replace(longest, fps=stated_fps(entries, longest.fps))


def read_easymocap(path: Path) -> SmplParameters:
    """From a folder with a numbered JSON file for each frame, or any of those. Other names hold a whole motion."""
    if path.is_dir() or path.stem.isdecimal():
        folder = path if path.is_dir() else path.parent
        files = {int(file.stem): file for file in (path, *folder.glob("*.json")) if file.stem.isdecimal()}
        files = {frame: file for frame, file in files.items() if not file.is_dir()}
    else:
        files = {0: path}
    if not files:
        raise ValueError("it has no numbered .json files")
    check_frames(len(files))
    tracks: dict[float, Track] = defaultdict(dict)
    for frame, file in files.items():
        with reading(file, "a motion"):
            check_size(file.stat().st_size, _MAX_JSON_MEBIBYTES)
            content = parse_json(file.read_bytes())
            if len(files) == 1 and isinstance(content, dict) and "annots" not in content:
                return read_people(content)
            people = content["annots"] if isinstance(content, dict) else content
            for person in msgspec.convert(people, list[dict[str, Any]]):
                tracks[number(person.get("id", 0))][frame] = {
                    key: attributes(person)[key] for key in ("poses", "Rh", "Th")
                }
    return _longest(tracks)


def _read_person(entries: Mapping[str, Any]) -> SmplParameters:
    parameters = read_parameters(entries)
    key = find_key(entries, "frame_ids", "frame_id")
    return parameters.filled(tensor(entries, key).astype(float)) if key else parameters


def _read_4d_humans(frames: list[dict[str, Any]]) -> SmplParameters:
    """Its people are in the camera's axes, with Y down."""
    tracks: dict[float, Track] = defaultdict(dict)
    for frame in frames:
        columns = [frame["tid"], frame["smpl"], frame["camera"]]
        if not all(isinstance(column, list) for column in columns):
            raise ValueError("a frame in it has no list of people")
        ages = frame.get("tracked_time")  # frames since each was last seen, whose pose is then only repeated
        for person, smpl, camera, age in zip(*columns, ages if isinstance(ages, list) else [0] * len(columns[0])):
            if not number(age):
                pose = {key: attributes(smpl)[key] for key in ("global_orient", "body_pose")}
                tracks[number(person)][int(number(frame["time"]))] = pose | {"transl": camera}
    parameters = _longest(tracks)
    depths = _DEPTH_SCALE * _moving_average(parameters.translations[:, 2])
    return replace(parameters, translations=np.column_stack([parameters.translations[:, :2], depths]), up="-y")


def _longest(tracks: Mapping[float, Track]) -> SmplParameters:
    if not tracks:
        raise ValueError("nobody was found in its video")
    track = max(tracks.values(), key=len)
    frames = sorted(track)
    stacked = {key: np.stack([array(track[frame][key]) for frame in frames]) for key in track[frames[0]]}
    return read_parameters(stacked).filled(np.array([number(frame) for frame in frames]))


def _moving_average(values: Array) -> Array:
    """It leaves a steady change as it is, at the ends too."""
    padded = np.pad(values, _DEPTH_WINDOW // 2, "reflect", reflect_type="odd")
    return np.convolve(padded, np.full(_DEPTH_WINDOW, 1 / _DEPTH_WINDOW), "valid")
