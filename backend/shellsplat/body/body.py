"""One body, and the family of adult bodies that the default model draws from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shellsplat.body.landmarks import SOLE
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.body.rest import t_pose
from shellsplat.body.shape import BETAS, coefficients, complete
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.body.skinning import unskin_points
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError


class RestPose(NamedTuple):
    """A body in the T-pose, which poses start from."""

    skeleton: Skeleton
    vertices: Array  # [V, 3] of the proxy mesh
    to_bind: Transforms  # which skins those vertices exactly into the bind pose


@dataclass(frozen=True, eq=False)
class Body:
    """One body in the bind pose: all that it takes to put pieces on it."""

    shape: dict[str, float]
    proxy: ProxyMesh
    skeleton: Skeleton
    t_posed: bool = False  # whether its bind pose is the T-pose itself, as SMPL's is

    @cached_property
    def rest(self) -> RestPose:
        if self.t_posed:
            count = len(self.skeleton.names)
            unmoved = Transforms(np.tile(rotations.IDENTITY, (count, 1)), np.zeros((count, 3)))
            return RestPose(self.skeleton, self.proxy.vertices, unmoved)
        skeleton, to_bind = t_pose(self.skeleton)
        return RestPose(skeleton, unskin_points(self.proxy.vertices, self.proxy.skin_weights, to_bind), to_bind)


@dataclass(frozen=True, eq=False)
class BodyModel:
    default: Body
    direction_names: tuple[str, ...]
    directions: Array  # [K, V + J, 3] how the proxy's vertices and then the joints move
    fitting_mesh: Array  # [19158, 3] MakeHuman's vertices at the default shape, which its assets bind to

    def shaped(self, shape: Mapping[str, float]) -> Body:
        if foreign := shape.keys() & BETAS.keys():
            raise ShellsplatError(f"this body is not SMPL's, so it has no slider named {min(foreign)!r}")
        mix = coefficients(shape, self.direction_names) - coefficients({}, self.direction_names)
        proxy = self.default.proxy
        skeleton = self.default.skeleton
        points = np.vstack([proxy.template, skeleton.joints], dtype=np.float32)
        points += np.einsum("k,kvd->vd", mix, self.directions)
        vertices, joints = np.split(points, [len(proxy.template)])
        points[:, 2] += SOLE - vertices[proxy.vertices_in(Part.SKIN), 2].min()
        skeleton = replace(skeleton, joints=joints.astype(float))  # as a file gives them back
        return Body(complete(shape), replace(proxy, vertices=vertices), skeleton)
