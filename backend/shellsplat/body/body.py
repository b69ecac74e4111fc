"""A family of adult bodies, with the scaffolds that follow them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shellsplat.arrays import Array
from shellsplat.body.rest import SOLE
from shellsplat.body.scaffold import Part, Scaffold
from shellsplat.body.shape import BETAS, coefficients, complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.errors import ShellsplatError


@dataclass(frozen=True, eq=False)
class Figure:
    """One body in the bind pose: all that it takes to put clothes on it."""

    shape: dict[str, float]
    scaffold: Scaffold
    skeleton: Skeleton


@dataclass(frozen=True, eq=False)
class Body:
    template: Figure  # the default shape
    direction_names: tuple[str, ...]
    directions: Array  # [K, V + J, 3] how the scaffold's vertices and then the joints move
    fitting_mesh: Array  # [19158, 3] MakeHuman's vertices at the default shape, which its assets bind to

    def figure(self, shape: Mapping[str, float]) -> Figure:
        if foreign := shape.keys() & BETAS.keys():
            raise ShellsplatError(f"this body is not SMPL's, so it has no slider named {min(foreign)!r}")
        mix = coefficients(shape, self.direction_names) - coefficients({}, self.direction_names)
        scaffold, skeleton = self.template.scaffold, self.template.skeleton
        points = np.vstack([scaffold.template, skeleton.joints], dtype=np.float32)
        points += np.einsum("k,kvd->vd", mix, self.directions)
        vertices, joints = np.split(points, [len(scaffold.template)])
        points[:, 2] += SOLE - vertices[scaffold.parts == Part.SKIN, 2].min()
        return Figure(complete(shape), replace(scaffold, vertices=vertices), replace(skeleton, joints=joints))
