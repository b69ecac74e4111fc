"""Training examples: a person of split_people.py, roughened like a capture and surveyed as any scan is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shellsplat.avatar.slots import SLOTS
from shellsplat.body.joints import ROLES, Role
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.fitting import fit_figure
from shellsplat.importing.person.limbs import Footing, find_footing
from shellsplat.importing.person.markers import hand_middles, joint_marker
from shellsplat.importing.person.nodes import Nodes, nodes_of
from shellsplat.importing.person.split_levels import group_means
from shellsplat.importing.person.split_looks import Patches, random_look
from shellsplat.importing.person.split_network import KINDS
from shellsplat.importing.person.split_people import KIND_OF_SLOT, Person, random_person
from shellsplat.wardrobe.model import WardrobeModel

_CHANCES = {"splats": 0.45, "one surface": 0.6, "fit": 0.5, "gray": 0.12}
_HIDDEN = 0.04  # the exposure below which a camera saw nothing
_CRUMPLES = {0.4: 0.008, 0.08: 0.002}  # metres: the size of a wave, and its greatest height
_STRAY_SHARE = 0.06  # of a capture's Gaussians, which lie off the surface
_MARKER_ERRORS = {Role.FINGER: 0.008, Role.WRIST: 0.012}
_MARKER_ERROR = 0.02
_LEAST_CLOTHED = 0.08  # the share of the nodes that a top and a bottom each have, on a person who may be shown gray


class Example(NamedTuple):
    nodes: Nodes
    footing: Footing
    fitted: Fitted
    truth: Array  # [M, KINDS] the share of each node that is of each kind
    looks: list[Array]  # [M, 3] each, colours for the nodes


def random_example(model: WardrobeModel, seed: int, look_count: int) -> Example:
    random = np.random.default_rng(seed)
    has = {feature: random.random() < chance for feature, chance in _CHANCES.items()}
    person = random_person(model, random)
    markers = [
        joint_marker(name, joint + random.normal(0, error / 2, 3), error)
        for name, joint in zip(person.fitted.rig.skeleton.names, person.fitted.joints)
        if (error := _MARKER_ERRORS.get(ROLES[name], _MARKER_ERROR))
    ]
    gaussians, slots = _captured(person, random, has)
    nodes = nodes_of(gaussians, hand_middles(markers))
    fitted = Fitted.of(fit_figure(model, nodes, markers)[0], model) if has["fit"] else _misfitted(person.fitted, random)
    footing = find_footing(nodes, fitted)

    keys, members = np.unique(nodes.members.astype(int) * len(SLOTS) + slots, return_inverse=True)
    owners, patch_slots = np.divmod(keys, len(SLOTS))
    covers = gaussians.opacities * np.sort(gaussians.scales, axis=1)[:, 1:].prod(axis=1) + 1e-12
    shading = np.column_stack([gaussians.attributes["albedo"], gaussians.attributes["occlusion"]])
    shading = group_means(shading, members, covers)
    covers = np.bincount(members, covers)
    placed = [column[owners] for column in (nodes.points, footing.sites, nodes.normals, nodes.exposure)]
    patches = Patches._make([patch_slots, *placed, shading[:, :3], shading[:, 3]])
    truth = group_means(np.eye(len(KINDS))[KIND_OF_SLOT[patch_slots]], owners, covers)

    shares = dict(zip(KINDS, truth.mean(axis=0)))
    clothed = min(shares["top"], shares["bottom"]) + shares["dress"] > _LEAST_CLOTHED
    looks = []
    for _ in range(look_count):
        colors = group_means(random_look(patches, random), owners, covers)
        colors += random.uniform(0, 0.5) * (colors[nodes.neighbors[:, :4]].mean(axis=1) - colors)
        gray = clothed and random.random() < _CHANCES["gray"]
        looks.append(np.full_like(colors, random.uniform(0.3, 1)) if gray else colors)
    return Example(nodes, footing, fitted, truth, looks)


def _captured(person: Person, random: Generator, has: dict[str, bool]) -> tuple[Gaussians, Array]:
    """Crumpled, and perhaps without what no camera sees, and as fuzzy as trained splats are. Also their slots."""
    gaussians, slots, _ = person
    if has["one surface"]:
        nodes = nodes_of(gaussians, [])
        seen = nodes.exposure[nodes.members] > _HIDDEN
        gaussians = gaussians[seen]
        slots = slots[seen]
    means = gaussians.means.copy()
    clothed = KIND_OF_SLOT[slots] != KINDS.index("skin")
    for size, height in _CRUMPLES.items():
        waves = np.sin(means @ random.normal(0, np.pi / size, (3, 6)).astype(np.float32))
        means += np.where(clothed, 1, size > 0.1)[:, None] * (
            waves @ random.normal(0, height * random.random(), (6, 3))
        )
    gaussians = replace(gaussians, means=means)
    if not has["splats"]:
        return gaussians, slots
    kept = random.random(len(slots)) < random.uniform(0.4, 1)
    gaussians = gaussians[kept]
    count = len(gaussians)
    strays = random.random(count) < _STRAY_SHARE * random.random()
    spreads = np.where(strays, 0.012, random.uniform(0.001, 0.0035))[:, None]
    means = (gaussians.means + spreads * random.normal(size=(count, 3))).astype(np.float32)
    opacities = (gaussians.opacities * random.random(count) ** random.uniform(0.3, 2)).astype(np.float32)
    scales = (gaussians.scales * np.exp(random.normal(0.2, 0.4, (count, 3)))).astype(np.float32)
    return replace(gaussians, means=means, opacities=opacities, scales=scales), slots[kept]


def _misfitted(true: Fitted, random: Generator) -> Fitted:
    """The body as a fit might find it, in a fraction of the time: a little stouter, and a little off."""
    rig = true.rig
    waves = np.sin(rig.vertices @ random.normal(0, 6, (3, 6)) + random.uniform(0, 2 * np.pi, 6))
    trunk = 1 - true.share(Role.HEAD, Role.WRIST, Role.FINGER)[:, None]
    swell = trunk * random.uniform(-0.002, 0.012) * true.body.proxy.normals
    vertices = rig.vertices + swell + (0.4 + trunk) * (waves @ random.normal(0, 0.0025, (6, 3)))
    return replace(true, rig_edits=true.rig_edits.with_vertices(true.body, vertices.astype(np.float32)))
