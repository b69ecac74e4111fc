"""One motion, written as each video-to-motion and text-to-motion tool writes it."""

import io
import json
import pickle
import zlib
from collections import defaultdict

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from shellsplat.body.standard import STANDARD
from shellsplat.motion.positions import BONES

_UPRIGHT = Rotation.from_euler("x", 90, degrees=True)
_TO_CAMERA = Rotation.from_euler("x", 180, degrees=True)
_PELVIS = np.array([0, -0.223, 0])  # from SMPL's origin


def walk_in_a_curve(walk, frames):
    """Axis-angle poses [T, 24, 3] and translations [T, 3], with Y up. It leans, and turns by 80 degrees."""
    steps = np.linspace(0, 1, frames)
    sampled = walk.at(steps * walk.seconds)
    local = Rotation.from_quat(sampled.local(STANDARD).reshape(-1, 4), scalar_first=True)
    poses = np.zeros((frames, 24, 3))
    poses[:, :22] = (_UPRIGHT.inv() * local * _UPRIGHT).as_rotvec().reshape(frames, 22, 3)
    poses[:, 0] = Rotation.from_euler("YX", np.outer(steps, (80, 15)), degrees=True).as_rotvec()
    return poses, np.column_stack([steps**2, np.full(frames, 0.92), 1.2 * steps])


def forward(poses, trans):
    """The positions [T, 22, 3] and the matrices [T, 22, 3, 3] of joints with SMPL's proportions."""
    world = [Rotation.from_rotvec(poses[:, 0])]
    positions = [trans]
    for joint, parent in enumerate(STANDARD.parents[1:], 1):
        positions.append(positions[parent] + world[parent].apply(BONES[joint]))
        world.append(world[parent] * Rotation.from_rotvec(poses[:, joint]))
    return np.stack(positions, axis=1), np.stack([each.as_matrix() for each in world], axis=1)


class NumpyArrayWrapper:
    pass


class _Joblib(pickle._Pickler):
    """As joblib does, it puts each array's bytes after a description of it, aligned to 16."""

    def __init__(self, file):
        super().__init__(file, 4)
        self.file = file

    def save(self, value, save_persistent_id=True):
        if not isinstance(value, np.ndarray):
            return super().save(value)
        wrapper = NumpyArrayWrapper()
        vars(wrapper).update(shape=value.shape, order="C", dtype=value.dtype, numpy_array_alignment_bytes=16)
        super().save(wrapper)
        self.framer.commit_frame(force=True)
        padding = 16 - (self.file.tell() + 1) % 16
        return self.file.write(bytes([padding]) + b"\xff" * padding + value.tobytes())


def _joblib(value):
    _Joblib(content := io.BytesIO()).dump(value)
    return content.getvalue()


def _in_camera(poses, trans):
    turned = poses.copy()
    turned[:, 0] = (_TO_CAMERA * Rotation.from_rotvec(poses[:, 0])).as_rotvec()
    return turned, _TO_CAMERA.apply(trans) + np.array([0, 1, 4])


def _easymocap(poses, trans):
    body = poses.reshape(len(poses), -1).copy()
    body[:, :3] = 0
    return {"poses": body, "Rh": poses[:, 0], "Th": trans + _PELVIS - Rotation.from_rotvec(poses[:, 0]).apply(_PELVIS)}


def _split(poses, trans):
    return {"global_orient": poses[:, 0], "body_pose": poses[:, 1:22].reshape(-1, 63), "transl": trans}


def _archive(path, **arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


def _write_easymocap(path, poses, trans):
    path.parent.mkdir()
    for frame in range(len(poses)):
        person = {key: values[frame, None].tolist() for key, values in _easymocap(poses, trans).items()}
        passer_by = {"id": 0, "poses": [[0] * 72], "Rh": [[0, 0, 0]], "Th": [[0, 0, 0]]}
        path.with_stem(f"{frame:06}").write_text(json.dumps([passer_by] * (frame < 2) + [{"id": 1, **person}]))


def _write_gvhmr(path, poses, trans):
    def tensors(*motion):
        whole = torch.tensor(np.hstack(list(_split(*motion).values())), dtype=torch.float32)
        return dict(zip(_split(*motion), whole.split([3, 63, 3], dim=1)))

    torch.save(
        {"smpl_params_global": tensors(poses, trans), "smpl_params_incam": tensors(*_in_camera(poses, trans))}, path
    )


def wham(poses, trans):
    results = defaultdict(dict)
    for person, count in enumerate((2, len(poses))):
        seen, placed = _in_camera(poses, 0 * trans)
        arrays = {
            "pose": seen.reshape(-1, 72),
            "trans": placed,
            "pose_world": poses.reshape(-1, 72),
            "trans_world": trans,
        }
        arrays["frame_ids"] = 40 + np.arange(len(poses))
        results[np.int64(person)] = {key: values[:count] for key, values in arrays.items()}
    return results


def four_d_humans(poses, trans):
    frames = {}
    for time, (pose, camera) in enumerate(zip(*_in_camera(poses, trans))):
        matrices = Rotation.from_rotvec(pose).as_matrix().astype("f")
        smpl = {"global_orient": matrices[:1], "body_pose": matrices[1:], "betas": np.zeros(10, "f")}
        far = camera * (1, 1, 5000 / 300)
        frames[f"img/{time:06}.jpg"] = {"time": time, "tid": [1], "tracked_time": [0], "smpl": [smpl], "camera": [far]}
    return frames


def _write_aist(path, poses, trans):
    content = {"smpl_poses": poses.reshape(-1, 72), "smpl_scaling": np.array([93.0]), "smpl_trans": 93 * trans}
    path.write_bytes(pickle.dumps(content | {"smpl_loss": 1.7}, 4))


def _write_kimodo(path, poses, trans):
    positions, matrices = forward(poses, trans)
    _archive(path, posed_joints=positions, global_rot_mats=matrices, foot_contacts=np.ones((len(poses), 4), bool))


def _write_mdm(path, poses, trans):
    padded = np.pad(forward(poses, trans)[0].transpose(1, 2, 0), ((0, 0), (0, 0), (0, 5)))
    np.save(
        path, {"motion": np.stack([padded, 0 * padded]), "text": ["a walk"] * 2, "lengths": np.array([len(poses)] * 2)}
    )


def _write_features(path, poses, trans):
    positions = forward(poses, trans)[0]
    headings = Rotation.from_rotvec(poses[:, 0]).as_euler("YXZ")[:, 0]
    to_local = Rotation.from_rotvec(np.outer(-headings, (0, 1, 0)))
    features = np.zeros((len(poses), 263))
    features[:-1, 0] = -np.diff(headings) / 2
    features[:-1, 1:3] = to_local[1:].apply(np.diff(trans, axis=0))[:, ::2]
    features[:, 3] = trans[:, 1]
    features[:, 4:67] = np.hstack([to_local.apply(positions[:, joint] - trans * (1, 0, 1)) for joint in range(1, 22)])
    np.save(path, features)


# Each file's name, its frame rate, and what writes it.
ROTATION_FILES = {
    "transl.npz": (50, lambda path, poses, trans: _archive(path, poses=poses, transl=trans, frame_rate=50)),
    "rh_th.npz": (30, lambda path, poses, trans: _archive(path, **_easymocap(poses, trans))),
    "split.npz": (25, lambda path, poses, trans: _archive(path, **_split(poses, trans), fps=25)),
    "codec.smpl": (
        24,
        lambda path, poses, trans: _archive(path, bodyPose=poses[:, :22], bodyTranslation=trans, frameRate=24),
    ),
    "easymocap/000001.json": (30, _write_easymocap),
    "gvhmr.pt": (30, _write_gvhmr),
    "wham.pkl": (30, lambda path, *motion: path.write_bytes(_joblib(wham(*motion)))),
    "4d_humans.pkl": (30, lambda path, *motion: path.write_bytes(zlib.compress(_joblib(four_d_humans(*motion))))),
    "aist.pkl": (60, _write_aist),
}
POSITION_FILES = {
    "kimodo.npz": (30, _write_kimodo),
    "joints.npy": (20, lambda path, poses, trans: np.save(path, forward(poses, trans)[0])),
    "mdm.npy": (20, _write_mdm),
    "features.npy": (20, _write_features),
}
FILES = ROTATION_FILES | POSITION_FILES
