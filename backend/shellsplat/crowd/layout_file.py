"""A crowd's layout and cast, as Blender stores it. Of its templates, only the descriptions are in it."""

import json
from dataclasses import fields
from typing import Any

import numpy as np

from shellsplat.core.validation import check_version
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.files import PathLike
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.members import Members
from shellsplat.crowd.routes import Places, Routes
from shellsplat.crowd.templates import Templates
from shellsplat.motion.builtin import built_in

VERSION = 1


def write_layout(path: PathLike, crowd: Crowd) -> None:
    """For a crowd of built-in motions."""
    description: dict[str, Any] = {
        "templates": crowd.templates.count,
        "motions": [motion.name for motion in crowd.motions],
    }
    description["looks"] = crowd.looks or [template.look for template in crowd.templates]
    arrays = {"format_version": np.array(VERSION), "description": np.frombuffer(json.dumps(description).encode(), "u1")}
    write_archive(path, arrays | crowd.routes.columns() | crowd.places.columns() | crowd.members.columns())


def read_layout(path: PathLike, model: PathLike | None) -> Crowd:
    with open_archive(path, "a crowd") as arrays:
        check_version(arrays["format_version"].item(), VERSION)
        description = json.loads(arrays["description"].tobytes())
        routes, places, members = ([arrays[field.name] for field in fields(kind)] for kind in (Routes, Places, Members))
        motions = [built_in(name) for name in description["motions"]]
        tables, looks = (Routes(*routes), Places(*places), Members(*members)), description.get("looks", ())
        return Crowd(Templates(description["templates"], model), motions, *tables, looks)
