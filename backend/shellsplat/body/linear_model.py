"""SMPL-style body models, which GSM models are trained on."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.proxy import Part, ProxyMesh, layout_of
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array

UPRIGHT = rotations.from_degrees(x=90)  # from SMPL's axes to ours
_SMPL_PELVIS = np.array([0, -0.223, 0.028])  # where SMPL's neutral body has it


@dataclass(frozen=True, eq=False)
class LinearBodyModel:
    """A mesh in the T-pose whose shape is linear in its betas, as SMPL's is."""

    default: Body
    directions: Array  # [betas, V + J, 3] how the vertices and then the joints move
    origin: Array  # [3] where SMPL's origin lies, which the cameras of datasets are measured from
    kind: str  # whose betas it has: "smpl" or "default"

    def points(self, betas: Array, joints_only: bool = False) -> list[Array]:
        """The vertices and the joints of a shape. Betas that are missing count as zero."""
        count = min(len(betas), len(self.directions))
        vertices = self.default.proxy.template[: 0 if joints_only else None]
        points = np.vstack([vertices, self.default.skeleton.joints], dtype=np.float32)
        points += np.einsum("k,kvd->vd", np.asarray(betas[:count], np.float32), self.directions[:count, -len(points) :])
        return np.split(points, [len(vertices)])


def bare_body(vertices: Array, faces: Array, skin_weights: SkinWeights, skeleton: Skeleton) -> Body:
    """At its default shape and in the T-pose, with a proxy mesh of one part."""
    parts = layout_of(vertices, faces, {Part.SHELLS: len(vertices)})
    return Body(complete({}), ProxyMesh(vertices, vertices, faces, parts, skin_weights), skeleton, t_posed=True)


def origin_under(pelvis: Array) -> Array:
    """The origin for which a body stands in for SMPL."""
    return pelvis - rotations.rotate(UPRIGHT, _SMPL_PELVIS)
