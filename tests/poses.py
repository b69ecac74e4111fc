import numpy as np

from shellsplat import Pose
from shellsplat.body.joints import SMPL_H
from shellsplat.core import rotations


def random_pose(seed, spread=0.5):
    """Every joint turns by about `spread` radians."""
    rotvecs = np.random.default_rng(seed).normal(0, spread, (len(SMPL_H), 3))
    return Pose(dict(zip(SMPL_H, rotations.from_rotvecs(rotvecs))))
