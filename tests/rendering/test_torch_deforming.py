import numpy as np
import pytest

import shellsplat
from shellsplat.avatar.deforming import deform_reference
from shellsplat.core.arrays import dot
from shellsplat.rendering.renderers import torch_deforming


@pytest.mark.parametrize("name", ["cheering", "sitting"])
def test_torch_moves_gaussians_as_the_reference_does(avatar, name):
    dressed = avatar.dressed
    pose = shellsplat.POSES[name] | shellsplat.Pose.from_degrees(pelvis=(0, 0, 170))
    rows = np.arange(0, len(dressed.gaussians), 10)
    mesh = dressed.proxy.faces, dressed.proxy.vertices, dressed.vertices(pose)
    expected = deform_reference(dressed.gaussians[rows], dressed.binding[rows], *mesh)
    posed = shellsplat.Gaussians(*(column.numpy() for column in torch_deforming.posed(dressed, pose, "cpu")))[rows]
    assert np.abs(posed.means - expected.means).max() < 1e-4
    assert np.abs(dot(posed.quats, expected.quats)).min() > 0.9999
    assert np.allclose(posed.scales, expected.scales, rtol=0.01)
    assert np.array_equal(posed.opacities, expected.opacities)
    assert np.array_equal(posed.colors, expected.colors)
