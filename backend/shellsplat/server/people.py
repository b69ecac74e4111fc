"""Calls that import a person, and correct the result."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import numpy as np

import shellsplat
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.harmonics import COUNTS
from shellsplat.formats.splat_reading import Batch, batch_rows, check_gaussian_count, gathered
from shellsplat.formats.splats import from_harmonics
from shellsplat.loading import default_model
from shellsplat.rendering.scene import transformed
from shellsplat.server.response import write_response
from shellsplat.server.sources import Source, read_source, selection_mask

# Shares of an import's time, when each stage is over.
_READ = 0.1
_FOUND = 0.25
_FITTED = 0.9


def import_person(
    output: str,
    path: str | None = None,
    splats: str | None = None,
    name: str | None = None,
    height: float | None = None,
    notes: tuple[str, ...] = (),
) -> Generator[float, None, dict[str, Any]]:
    """`shellsplat.import_person` in stages, of a file, an archive of Blender's `splats`, or the two together.

    `notes` come before the import's own. The answer's `to_source` is a matrix from the avatar's space to the input's.
    """
    from shellsplat.importing import sources  # these are slow to import
    from shellsplat.importing.person.finding import find_person
    from shellsplat.importing.person.importer import avatar_of

    if path is None and splats is None:
        raise ShellsplatError("there is nothing to import: name a file, or give splats")
    source = sources.Source("person") if path is None else sources.read_source(path)
    source = replace(source, name=name or source.name, splats=_read_splats(splats) if splats else source.splats)
    yield _READ
    scan = find_person(source, height)
    del source
    yield _FOUND
    to_source = np.linalg.inv(scan.to_scan)
    avatar = avatar_of(replace(scan, notes=[*notes, *scan.notes]), default_model())
    del scan
    yield _FITTED
    return write_response(avatar, output) | {"to_source": to_source.tolist()}


def reassign(output: str, source: Source, selection: str, slot: str) -> dict[str, Any]:
    """`selection` is an array file that names some of the avatar's Gaussians."""
    avatar = read_source(source)
    return write_response(shellsplat.reassign(avatar, selection_mask(avatar, source, selection), slot), output)


def refit_joints(output: str, source: Source) -> dict[str, Any]:
    return write_response(shellsplat.refit(read_source(source)), output)


def place_prop(output: str, source: Source, name: str, bone: str | None) -> dict[str, Any]:
    return write_response(shellsplat.place_prop(read_source(source), name, bone), output)


def _read_splats(path: str) -> Gaussians:
    """The archive holds the number of `clouds`, and the arrays of each under NUMBER/.

    Those are `means`, `quats`, `scales`, `opacities`, a `matrix`, and the harmonics from `term0`, the constant one.
    """
    with reading(path, "Blender's splats"), np.load(path) as arrays:
        clouds = [_cloud(arrays, f"{number}/") for number in range(arrays["clouds"])]
        check_gaussian_count(sum(map(len, clouds)))
    return clouds[0] if len(clouds) == 1 else Gaussians.concatenate(clouds)


def _cloud(arrays: Mapping[str, Array], prefix: str) -> Gaussians:
    columns = [arrays[prefix + name] for name in ("means", "quats", "scales", "opacities")]
    check_gaussian_count(len(columns[0]))
    names = list(takewhile(arrays.__contains__, (f"{prefix}term{number}" for number in count(1))))
    terms = [arrays[name] for name in names[: max(whole for whole in COUNTS if whole <= len(names))]]
    colors = from_harmonics(arrays[f"{prefix}term0"])

    def batch(rows: slice) -> Batch:
        harmonics = np.stack([colors[rows], *(term[rows] for term in terms)], axis=1)[:, 1:]
        return Batch._make([*(column[rows] for column in columns), colors[rows], harmonics])

    gaussians = gathered(map(batch, batch_rows(len(colors))), len(colors), np.eye(4))
    return transformed(gaussians, arrays[f"{prefix}matrix"])
