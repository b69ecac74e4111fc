"""Fits a figure to a scan: first to its markers, then to its surface ever more closely, and last the hands."""

from dataclasses import replace

import numpy as np

from shellsplat.body.joints import SIDES, Role
from shellsplat.body.proxy import Part
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.importing.person.figure import PROPORTION_SPREADS, Figure, Tangent, slider_table
from shellsplat.importing.person.hands import fit_hands
from shellsplat.importing.person.least_squares import Problem, Surface
from shellsplat.importing.person.markers import Marker
from shellsplat.importing.person.nodes import Nodes, cell_numbers
from shellsplat.importing.person.pose_prior import PosePrior, to_rotvecs
from shellsplat.wardrobe.model import WardrobeModel

_TWISTS = (-150, -80, 80)  # degrees
_SAMPLE_SPACING = (0.022, 0.009)  # metres, on the body and on the hands
# The reach of each step, in metres. The body is shaped afresh between rounds.
_MARKER_STEPS = [0.0] * 14
_ROUNDS = ([0.05] * 5, [0.03] * 6, [0.018] * 6 + [0.012] * 4)


def fit_figure(
    model: WardrobeModel, nodes: Nodes, markers: list[Marker], start: Figure | None = None
) -> tuple[Figure, list[str]]:
    """The figure, and the sides whose fingers would tear if they moved."""
    prior = PosePrior.of(model.body_model.default.skeleton.names)
    figure = start or Figure(slider_table()[1], np.zeros(len(PROPORTION_SPREADS)), prior.means, np.zeros(3))
    vertices = np.append([marker.vertex for marker in markers], _samples(model))
    samples = np.arange(len(markers), len(vertices))
    surface = Surface.of(nodes)
    tangent = None
    for reaches in _ROUNDS:
        tangent = Tangent.at(figure, model, vertices, tangent)
        problem = Problem(tangent, markers, samples, surface, prior)
        if reaches is _ROUNDS[0]:
            figure = _untwisted(problem, problem.solved(figure, _MARKER_STEPS))
        figure = problem.solved(figure, reaches)
    return fit_hands(problem, figure, nodes)


def _untwisted(problem: Problem, figure: Figure) -> Figure:
    """Markers hardly show which way a straight arm's elbow points, so each arm is also tried turned about itself."""
    names = problem.skeleton.names
    for side in SIDES:
        shoulder, *lower = (names.index(f"{side}_{name}") for name in ("shoulder", "elbow", "wrist"))
        arm = replace(problem, free_joints=np.isin(np.arange(len(names)), [shoulder, *lower]))
        guesses = [figure]
        for twist in _TWISTS:
            rotvecs = figure.rotvecs.copy()
            turned = rotations.multiply(rotations.from_rotvecs(rotvecs[shoulder]), rotations.from_degrees(x=twist))
            rotvecs[shoulder] = to_rotvecs(turned)
            rotvecs[lower] = problem.prior.means[lower]
            guesses.append(arm.solved(replace(figure, rotvecs=rotvecs), _MARKER_STEPS))
        figure = min(guesses, key=problem.cost)
    return figure


def _samples(model: WardrobeModel) -> Array:
    """Vertices spread evenly over the outside of the skin."""
    default = model.body_model.default
    proxy = default.proxy
    outside = np.zeros(len(proxy.vertices), bool)
    outside[proxy.faces[np.unique(model.wardrobe.anchors.triangles)]] = True
    vertices = np.flatnonzero(outside & proxy.vertices_in(Part.SKIN))
    on_hand = proxy.skin_weights[vertices].share(default.skeleton.with_roles(Role.WRIST, Role.FINGER)) > 0.5
    cells = cell_numbers(proxy.template[vertices], np.take(_SAMPLE_SPACING, on_hand))
    return vertices[np.unique(cells, return_index=True)[1]]
