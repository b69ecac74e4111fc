"""SMPL-style body models, which GSM models are trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.proxy import Part, ProxyMesh, layout_of
from shellsplat.body.shape import BETAS, complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized

BodyKind = Literal["smpl", "default"]
UPRIGHT = rotations.from_degrees(x=90)  # from SMPL's axes to ours
_SMPL_PELVIS = np.array([0, -0.223, 0.028])  # where SMPL's neutral body has it


class Ties(NamedTuple):
    """For vertices that stand at a fixed height over a triangle of another mesh, which tilts as the betas change."""

    heights: Array  # [V]
    edges: Array  # [V, 2, 3] of that triangle
    edge_directions: Array  # [betas, V, 2, 3]

    def moves(self, betas: Array) -> Array:
        """[V, 3] how far the tilt takes each vertex."""
        shaped = _displaced(self.edges, self.edge_directions, betas)
        before, after = (normalized(np.cross(edges[:, 0], edges[:, 1])) for edges in (self.edges, shaped))
        return self.heights[:, None] * (after - before)


@dataclass(frozen=True, eq=False)
class LinearBodyModel:
    """A body whose shape is linear in its betas, as SMPL's is. Betas that are missing count as zero."""

    default: Body
    directions: Array  # [betas, V + J, 3] how the vertices and then the joints move
    origin: Array  # [3] where SMPL's origin lies, which the cameras of datasets are measured from
    kind: BodyKind  # whose betas it has
    ties: Ties | None = None  # of a checkpoint's shells to SMPL's mesh

    @property
    def beta_names(self) -> tuple[str, ...]:
        return tuple(BETAS)[: len(self.directions)]

    def vertices(self, betas: Array) -> Array:
        template = self.default.proxy.template
        vertices = _displaced(template, self.directions[:, : len(template)], betas)
        return vertices if self.ties is None else vertices + self.ties.moves(betas)

    def skeleton(self, betas: Array) -> Skeleton:
        skeleton = self.default.skeleton
        return replace(skeleton, joints=_displaced(skeleton.joints, self.directions[:, -len(skeleton.names) :], betas))

    def shaped(self, shape: Mapping[str, float]) -> Body:
        """The body that beta sliders give. Unlike `vertices` and `skeleton`, it stands on the floor."""
        shape = complete(dict.fromkeys(self.beta_names, 0) | dict(shape))
        betas = np.array([shape[name] for name in self.beta_names])
        skeleton = self.skeleton(betas)
        lift = (self.default.skeleton.joint("left_foot") - skeleton.joint("left_foot")) * (0, 0, 1)
        proxy = replace(self.default.proxy, vertices=self.vertices(betas) + lift)
        return Body(shape, proxy, replace(skeleton, joints=skeleton.joints + lift), self.default.t_posed)


def t_posed_body(vertices: Array, faces: Array, skin_weights: SkinWeights, skeleton: Skeleton) -> Body:
    """A body at its default shape, with a proxy mesh of one part."""
    parts = layout_of(vertices, faces, {Part.SHELLS: len(vertices)})
    return Body(complete({}), ProxyMesh(vertices, vertices, faces, parts, skin_weights), skeleton, t_posed=True)


def origin_under(pelvis: Array) -> Array:
    """The origin for which a body stands in for SMPL."""
    return pelvis - rotations.rotate(UPRIGHT, _SMPL_PELVIS)


def _displaced(points: Array, directions: Array, betas: Array) -> Array:
    count = min(len(betas), len(directions))
    moves = np.einsum("k,k...->...", np.asarray(betas[:count], np.float32), directions[:count])
    return np.add(points, moves, dtype=np.float32)
