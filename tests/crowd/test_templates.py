import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import shellsplat
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.standard import STANDARD
from shellsplat.crowd.template_building import folded_joints
from shellsplat.crowd.templates import Templates

_GSM_MODEL = Path(__file__).parents[1] / "data" / "version2" / "whole"


def test_other_joints_fold_into_their_source_or_nearest_ancestor():
    parents = {
        "left_index1": "left_wrist",
        "left_index2": "left_index1",
        "spring_hand": "spine1",
        "copy_of_knee": "head",
        "under_copy": "copy_of_knee",
        **{f"copy_of_finger{number}": "pelvis" for number in range(700)},
        "loose": None,
    }
    names = (*STANDARD.names, *parents)
    helpers = {"copy_of_knee": "right_knee"} | {name: "left_index2" for name in names if "finger" in name}
    indices = [*STANDARD.parents, *(names.index(parent) if parent else -1 for parent in parents.values())]
    folded = folded_joints(Skeleton(names, np.array(indices), np.zeros((len(names), 3)), helpers))
    extra = ["left_wrist", "left_wrist", "spine1", "right_knee", "right_knee", *["left_wrist"] * 700, "pelvis"]
    assert [STANDARD.names[joint] for joint in folded] == [*STANDARD.names, *extra]


def test_the_cache_follows_every_file_of_the_model(tmp_path):
    model = shutil.copytree(_GSM_MODEL, tmp_path / "model")
    keys = {Templates(1, model).fingerprint, Templates(1, _GSM_MODEL).fingerprint}
    for content in (b"one", b"two"):
        (model / "anything.bin").write_bytes(content)
        keys.add(Templates(1, model).fingerprint)
    assert len(keys) == 3


def test_the_cache_can_be_deleted_between_frames(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLSPLAT_CACHE", str(tmp_path / "cache"))
    shares = []
    crowd = shellsplat.make_crowd(4, templates=2, model=_GSM_MODEL, progress=shares.append)
    assert shares == [0.5, 1]
    shutil.rmtree(tmp_path / "cache")
    assert shellsplat.render_crowd(crowd, size=(64, 64), shadows=False).rgba[..., 3].any()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()  # so that nothing can be written there either
    assert shellsplat.render_crowd(crowd, size=(64, 64), quality=8, shadows=False).rgba[..., 3].any()
    assert any(template._unsaved for template in crowd.templates)


def test_drawing_from_cached_templates_loads_no_torch():
    shellsplat.make_crowd(4, templates=2, model=_GSM_MODEL)
    program = (
        "import sys, shellsplat; crowd = shellsplat.make_crowd(4, templates=2, model=sys.argv[1]);"
        "shellsplat.render_crowd(crowd, size=(64, 64), device='cpu'); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, _GSM_MODEL], check=True)
