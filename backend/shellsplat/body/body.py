"""A family of adult bodies, with the scaffolds that follow them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.body.rest import SOLE
from shellsplat.body.shape import BETAS, coefficients, complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError


@dataclass(frozen=True, eq=False)
class Body:
    """One body in the bind pose: all that it takes to put clothes on it."""

    shape: dict[str, float]
    proxy: ProxyMesh
    skeleton: Skeleton


@dataclass(frozen=True, eq=False)
class BodyModel:
    default: Body  # the default shape
    direction_names: tuple[str, ...]
    directions: Array  # [K, V + J, 3] how the scaffold's vertices and then the joints move
    fitting_mesh: Array  # [19158, 3] MakeHuman's vertices at the default shape, which its assets bind to

    def shaped(self, shape: Mapping[str, float]) -> Body:
        if foreign := shape.keys() & BETAS.keys():
            raise ShellsplatError(f"this body is not SMPL's, so it has no slider named {min(foreign)!r}")
        mix = coefficients(shape, self.direction_names) - coefficients({}, self.direction_names)
        proxy, skeleton = self.default.proxy, self.default.skeleton
        points = np.vstack([proxy.template, skeleton.joints], dtype=np.float32)
        points += np.einsum("k,kvd->vd", mix, self.directions)
        vertices, joints = np.split(points, [len(proxy.template)])
        points[:, 2] += SOLE - vertices[proxy.parts == Part.SKIN, 2].min()
        return Body(complete(shape), replace(proxy, vertices=vertices), replace(skeleton, joints=joints))
