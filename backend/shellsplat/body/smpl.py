"""A user's SMPL, SMPL-H or SMPL-X model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.joints import LAYOUTS
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel, t_posed_body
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
    def linear(self) -> LinearBodyModel:
        """In our axes, standing on the floor, and without pose blend shapes."""
        shapes = np.concatenate([self.template[None], self.shape_directions.transpose(2, 0, 1)[: len(BETAS)]])
        with_joints = np.concatenate([shapes, self.regressor @ shapes], axis=1)
        upright = rotations.rotate(UPRIGHT, with_joints).astype(np.float32)
        origin = np.array([0, 0, -self.template[:, 1].min()], np.float32)
        vertices, joints = np.split(upright[0] + origin, [len(self.template)])
        skeleton = Skeleton(self.joint_names, self.parents, joints)
        body = t_posed_body(vertices, self.faces, SkinWeights.strongest(self.weights), skeleton)
        return LinearBodyModel(body, upright[1:], origin, "smpl")

    def evaluate(self, pose: ArrayLike = (), betas: ArrayLike = ()) -> tuple[Array, Array]:
        """Vertices and joints by `smplx`, from axis-angle rotations, the root's first. Missing values count as zero."""
        import torch

        with needing("smpl"):
            from smplx.lbs import lbs

        arrays = {
            "betas": _padded("betas", betas, self.shape_directions.shape[2])[None],
            "pose": _padded("pose", pose, 3 * len(self.parents))[None],
            "v_template": self.template,
            "shapedirs": self.shape_directions,
            "posedirs": self.pose_directions.reshape(3 * len(self.template), -1).T,
            "J_regressor": self.regressor,
            "lbs_weights": self.weights,
        }
        tensors = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        vertices, joints = lbs(**tensors, parents=torch.tensor(self.parents, dtype=torch.long))
        return vertices[0].numpy(), joints[0].numpy()


def _padded(name: str, values: ArrayLike, count: int) -> Array:
    flat = np.ravel(values).astype(float)
    if len(flat) > count or not np.isfinite(flat).all():
        raise ShellsplatError(f"this body's {name} must be at most {count} finite numbers")
    return np.pad(flat, (0, count - len(flat)))
