"""A user's SMPL, SMPL-H or SMPL-X model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.joints import LAYOUTS
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel, bare_body
from shellsplat.body.shape import BETAS
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError, needing


@dataclass(frozen=True, eq=False)
class Smpl:
    """In SMPL's own axes, with Y up."""

    template: Array  # [V, 3]
    shape_directions: Array  # [V, 3, betas]
    pose_directions: Array  # [V, 3, 9 * (J - 1)]
    regressor: Array  # [J, V]
    parents: Array  # [J]
    weights: Array  # [V, J]
    faces: Array  # [F, 3]
    uvs: Array | None  # [F, 3, 2]

    @property
    def joint_names(self) -> tuple[str, ...]:
        return LAYOUTS[len(self.parents)]

    @property
    def face_uvs(self) -> Array:
        if self.uvs is None:
            raise ShellsplatError("this body's file has no UVs; give a UV mesh as well, such as SMPL's smpl_uv.obj")
        return self.uvs

    @property
    def bare(self) -> LinearBodyModel:
        """In our axes, standing on the floor."""
        shapes = np.concatenate([self.template[None], self.shape_directions.transpose(2, 0, 1)[: len(BETAS)]])
        shapes = rotations.rotate(UPRIGHT, np.concatenate([shapes, self.regressor @ shapes], axis=1)).astype("f")
        origin = np.array([0, 0, -self.template[:, 1].min()], "f")
        vertices, joints = np.split(shapes[0] + origin, [len(self.template)])
        skeleton = Skeleton(self.joint_names, self.parents, joints)
        figure = bare_body(vertices, self.faces, SkinWeights.strongest(self.weights), skeleton)
        return LinearBodyModel(figure, shapes[1:], origin, "smpl")

    def evaluate(self, pose: ArrayLike = (), betas: ArrayLike = ()) -> tuple[Array, Array]:
        """Vertices and joints by `smplx`, from axis-angle turns, the root's first. Missing values count as zero."""
        import torch

        with needing("smpl"):
            from smplx.lbs import lbs

        given = []
        for name, values, count in (
            ("betas", betas, self.shape_directions.shape[2]),
            ("pose", pose, 3 * len(self.parents)),
        ):
            flat = np.ravel(values).astype(float)
            if len(flat) > count or not np.isfinite(flat).all():
                raise ShellsplatError(f"this body's {name} must be at most {count} finite numbers")
            given.append(np.pad(flat, (0, count - len(flat)))[None])
        correctives = self.pose_directions.reshape(3 * len(self.template), -1).T
        arrays = *given, self.template, self.shape_directions, correctives, self.regressor
        vertices, joints = lbs(
            *(torch.tensor(own, dtype=torch.float32) for own in arrays),
            torch.tensor(self.parents, dtype=torch.long),
            torch.tensor(self.weights),
        )
        return vertices[0].numpy(), joints[0].numpy()
