"""A small good file for every reader, and the command that reads it."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from scipy.io import savemat

import motion_files
import shellsplat
import smpl_files
import snapshots
from conftest import ROOT
from shellsplat.crowd.storage import read_layout, write_layout
from shellsplat.formats.makehuman import read_asset
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.training.config import PRESETS
from shellsplat.study.analysis import analyze
from shellsplat.study.responses import read_responses
from shellsplat.wardrobe.model_file import write_wardrobe_model

_JOINTS = {
    "Hips 0 90 0": {
        "Spine 0 20 0": {
            "Neck 0 30 0": {"Head 0 8 0": {}},
            **{
                f"{side}Arm {x * 17} 24 0": {f"{side}ForeArm {x * 25} 0 0": {f"{side}Hand {x * 25} 0 0": {}}}
                for side, x in (("Left", 1), ("Right", -1))
            },
        },
        **{
            f"{side}UpLeg {x * 10} -4 0": {f"{side}Leg 0 -40 0": {f"{side}Foot 0 -40 0": {}}}
            for side, x in (("Left", 1), ("Right", -1))
        },
    }
}


_MOTIONS = ("split.npz", "kimodo.npz", "gvhmr.pt", "wham.pkl", "4d_humans.pkl", "mdm.npy", "easymocap/000001.json")


def bvh(frames=3):
    def lines(joints, word="JOINT"):
        for joint, children in joints.items():
            name, offset = joint.split(maxsplit=1)
            yield f"{word} {name}\n{{\nOFFSET {offset}\nCHANNELS 3 Zrotation Xrotation Yrotation"
            yield from lines(children) if children else ["End Site\n{\nOFFSET 0 1 5\n}"]
            yield "}"

    header = ["HIERARCHY", *lines(_JOINTS, "ROOT"), f"MOTION\nFrames: {frames}\nFrame Time: 0.0333333\n"]
    return "\n".join(header) + ("1.5 " * 48 + "\n") * frames


def _short_walk():
    return motion_files.walk_in_a_curve(shellsplat.load_motion("walk"), 3)


def write_samples(folder, pictures):
    shutil.copytree(ROOT / "tests/data/version1/model", folder / "old")
    write_wardrobe_model(folder / "wardrobe", shellsplat.load_model(folder / "old"))
    shutil.copy(ROOT / "tests/data/version1/fit.npz", folder / "old_avatar.npz")
    write_layout(folder / "crowd.npz", read_layout(ROOT / "tests/data/version1/crowds/earliest.npz", None))
    shutil.copy(ROOT / "tests/data/simulated_responses.csv", folder / "responses.csv")
    shutil.copytree(pictures, folder / "ours")
    body = default_body()
    torch.manual_seed(0)
    config = replace(PRESETS["small"].backbone, shells=1, resolution=8, channel_max=8)
    whole = blank_model(body.linear, body.face_uvs, config, 300, "offsets", 0.04)
    write_gsm_model(folder / "whole", whole)
    whole.generate(0).save(folder / "avatar.npz")
    snapshots.write(folder / "checkpoint.pkl", snapshots.snapshot(snapshots.Options()))
    (folder / "motion.bvh").write_text(bvh())
    np.savez(folder / "motion.npz", poses=np.full((3, 156), 0.1), trans=np.zeros((3, 3)), mocap_framerate=30.0)
    for name in _MOTIONS:
        motion_files.FILES[name][1](folder / name, *_short_walk())
    (folder / "thresholds.json").write_text('{"format_version": 1, "pixels": {"3000": 105, "12000": 240}}')
    (folder / "selection.txt").write_text("1.0e+00\n2.0e+02\n")

    small = {key: value[:40] for key, value in smpl_files.arrays(24).items() if key not in ("vt", "ft")}
    small |= {
        "f": small["f"][:9] % 40,
        "J_regressor": np.ascontiguousarray(small["J_regressor"][:, :40]),
        "posedirs": small["posedirs"].astype("f2"),
    }
    np.savez_compressed(folder / "smpl.npz", **small)
    (folder / "smpl.pkl").write_bytes(pickle.dumps(dict(sorted(small.items(), key=lambda entry: entry[1].nbytes)), 4))

    Image.new("RGB", (4, 4), "red").save(folder / "a.png")
    (folder / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 1\nf 1/1 2/2 3/1\n")
    (folder / "a.mhmat").write_text("diffuseColor 0.1 0.8 0.2\ndiffuseTexture a.png\n")
    rows = "".join(f"{k} 2 3 0.2 0.3 0.5 0.1 0 0\n" for k in range(3))
    (folder / "a.mhclo").write_text(f"obj_file a.obj\nmaterial a.mhmat\nx_scale 1 2 1.5\nverts 0\n{rows}")

    for name in ("images", "masks"):
        shutil.copytree(pictures / "images", folder / "authors" / name)
    entry, cells = json.loads((pictures / "labels.json").read_bytes())["images"][0], np.empty((1, 2), object)
    cells[0] = entry["image"], np.array([*entry["camera"], 5, 0, 0.5, 0, 2.5, 0.5, 0, 0, 1, *[0] * 82])
    savemat(folder / "authors" / "dataset.mat", {"labels": cells})
    Image.new("L", (32, 64), 255).save(folder / "authors" / entry["image"].replace("images", "masks"))
    shutil.make_archive(str(folder / "dataset"), "zip", folder / "authors")


def _finite(*arrays):
    assert all(np.isfinite(array).all() for array in arrays)


def _avatar(path):
    _finite(shellsplat.render(shellsplat.load_avatar(path), shellsplat.POSES["relaxed"], (16, 16)))


def _whole(path):
    _finite(*shellsplat.load_model(path.parent).generate(1).posed().columns().values())


def _wardrobe(path):
    _finite(*shellsplat.load_model(path.parent).generate(1).piece("top").gaussians.columns().values())


def _checkpoint(path):
    shutil.rmtree(path.with_name("imported"), ignore_errors=True)
    shellsplat.import_checkpoint(path, path.with_name("imported"))
    _whole(path.with_name("imported") / "model.json")


def _motion(path):
    motion = shellsplat.load_motion(path)
    _finite(motion.quats, motion.root_motion)


def _asset(path):
    mesh, texture = read_asset(path.with_name("a.mhclo"), np.linspace(0, 1, 30).reshape(10, 3))
    _finite(mesh.vertices, mesh.uvs, texture)


def _dataset(path):
    _finite(Dataset(path, (16, 32), "default").pictures(np.zeros(1, int)))


READERS = {
    "avatar.npz": _avatar,
    "old_avatar.npz": _avatar,
    **{f"whole/{name}": _whole for name in ("model.json", "body.safetensors", "generator.safetensors")},
    **{f"wardrobe/{name}": _wardrobe for name in ("model.json", "body.safetensors", "wardrobe.safetensors")},
    **{f"old/{name}": _wardrobe for name in ("model.json", "generator.safetensors")},
    "crowd.npz": lambda path: read_layout(path, None),
    "checkpoint.pkl": _checkpoint,
    "motion.bvh": _motion,
    "motion.npz": _motion,
    **dict.fromkeys(_MOTIONS, _motion),
    "thresholds.json": lambda path: _finite(shellsplat.Thresholds.load(path).heights()),
    "selection.txt": lambda path: shellsplat.load_selection(path, shellsplat.load_avatar(path.with_name("avatar.npz"))),
    "smpl.npz": lambda path: _finite(shellsplat.load_smpl(path).linear.directions),
    "smpl.pkl": lambda path: _finite(shellsplat.load_smpl(path).linear.directions),
    **dict.fromkeys(("a.mhclo", "a.obj", "a.mhmat", "a.png"), _asset),
    "ours/labels.json": lambda path: _dataset(path.parent),
    "ours/images/000003-0.png": lambda path: _dataset(path.parents[1]),
    "authors/dataset.mat": lambda path: _dataset(path.parent),
    "dataset.zip": _dataset,
    "responses.csv": lambda path: analyze(read_responses([path])),
}
# What gives the content of each pickle afresh.
PICKLED = {
    "checkpoint.pkl": lambda _: {"G_ema": snapshots.snapshot(snapshots.Options())},
    "smpl.pkl": lambda path: pickle.loads(path.read_bytes()),
    "wham.pkl": lambda _: motion_files.wham(*_short_walk()),
    "4d_humans.pkl": lambda _: motion_files.four_d_humans(*_short_walk()),
}
