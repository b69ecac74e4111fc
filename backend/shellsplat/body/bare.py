"""Bodies that a whole-person model is trained on."""

from dataclasses import dataclass

import numpy as np

from shellsplat import rotations
from shellsplat.arrays import Array
from shellsplat.body.body import Figure
from shellsplat.body.scaffold import Scaffold
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import Influences

UPRIGHT = rotations.from_degrees(x=90)  # from SMPL's axes to ours
_SMPL_PELVIS = np.array([0, -0.223, 0.028])  # where SMPL's neutral body has it


@dataclass(frozen=True, eq=False)
class BareBody:
    """A mesh in the T-pose whose shape is linear in its betas, as SMPL's is."""

    template: Figure
    directions: Array  # [betas, V + J, 3] how the vertices and then the joints move
    origin: Array  # [3] where SMPL's origin lies, which the cameras of datasets are measured from
    kind: str  # whose betas it has: "smpl" or "default"

    def points(self, betas: Array, joints_only: bool = False) -> list[Array]:
        """The vertices and the joints of a shape. Betas that are missing count as zero."""
        count, vertices = (
            min(len(betas), len(self.directions)),
            self.template.scaffold.template[: 0 if joints_only else None],
        )
        points = np.vstack([vertices, self.template.skeleton.joints], dtype="f")
        points += np.einsum("k,kvd->vd", np.asarray(betas[:count], "f"), self.directions[:count, -len(points) :])
        return np.split(points, [len(vertices)])


def bare_figure(vertices: Array, faces: Array, influences: Influences, skeleton: Skeleton) -> Figure:
    """At its default shape, with no parts but the skin."""
    return Figure(
        complete({}), Scaffold(vertices, vertices, faces, np.zeros(len(vertices), np.uint8), influences), skeleton
    )


def origin_under(pelvis: Array) -> Array:
    """The origin for which a body stands in for SMPL."""
    return pelvis - rotations.rotate(UPRIGHT, _SMPL_PELVIS)
