"""The examples in the manual of release 0.2.0, which must keep working.

Each command stands as it was printed. What follows `+` is added to make it small; of an option that is given twice,
argparse takes the last. The rest of that manual's examples run elsewhere:

- `bootstrap.py test` and `pip install`: .ci/run and test_installing.py
- `demo` and `doctor`: cli/test_cli.py
- `build_addon.py` and the operators: test_blender.py
- `study build`, and `study analyze` with its key: study/test_study_page.py
- `torchrun`: the tests of adversarial training, with two processes and the small preset

Not run: `tensorboard`, the download of DINOv2 (a small local network stands in), and `python -m benchmarks`.
"""

import json
import os
import shlex
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import shellsplat
import smpl_files
import snapshots
from bad_input import bvh
from conftest import ROOT
from shellsplat.cli import main

_NAVEL = 4071  # a vertex of MakeHuman's base mesh
_ASSETS = {
    "skin": "toigo_light_skin_female_bronze",
    "eyes": "eyes_brown",
    "top": "joepal_crude_t-shirt_female",
    "bottom": "cortu_cargo_pants",
    "shoes": "cortu_t-bar",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sh(line):
    program, *arguments = [word for word in shlex.split(line) if word != "+"]
    assert program == "shellsplat"
    assert main(arguments) == 0, line


def _shows_something(path):
    return np.asarray(Image.open(path), float).std() > 3


def _frame_count(path):
    with av.open(path) as file:
        return sum(1 for _ in file.decode(video=0))


def _write_shirt():
    """A tube around the chest. Offsets are in decimetres, with Y up."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    offsets = [(2 * np.cos(angle), height, -1.6 * np.sin(angle) - 1) for height in (0, 2) for angle in angles]
    quads = [(a + 1, (a + 1) % 12 + 1, (a + 1) % 12 + 13, a + 13) for a in range(12)]
    faces = ["f " + " ".join(f"{corner}/1" for corner in quad) for quad in quads]
    rules = [f"{_NAVEL} {_NAVEL} {_NAVEL} 1 0 0 {x} {y} {z}" for x, y, z in offsets]
    Path("shirt.obj").write_text("\n".join([*["v 0 0 0"] * len(offsets), "vt 0 0", *faces]))
    Path("shirt.mhmat").write_text("diffuseColor 0.1 0.8 0.2")
    Path("shirt.mhclo").write_text("\n".join(["obj_file shirt.obj", "material shirt.mhmat", "verts 0", *rules]))


def test_the_readme():
    sh("shellsplat generate --seed 7 -o a.npz")
    sh("shellsplat render a.npz --motion walk -o a.mp4 + --size 32x32")
    sh("shellsplat crowd --count 1000 -o crowd.mp4 + --count 4 --templates 1 --frames 2 --size 64x36")
    assert (_frame_count("a.mp4"), _frame_count("crowd.mp4")) == (32, 2)


def test_the_commands_that_make_and_change_avatars(capsys):
    _write_shirt()
    sh("shellsplat generate --seed 7 --truncation 0.7 --wear suit --color dress=334466 -o a.npz")
    assert shellsplat.load_avatar("a.npz").outfit["dress"] == "suit"
    sh("shellsplat generate --seed 7 --blend 9:0.3 --vary 2:0.5 --shape age=0.8 -o a.npz")
    sh("shellsplat generate --seed 8 --from a.npz --lock body --lock shoes -o b.npz")
    assert shellsplat.load_avatar("b.npz").outfit["shoes"] == shellsplat.load_avatar("a.npz").outfit["shoes"]
    sh("shellsplat edit a.npz --remove hat --shape weight=0.5 --asset top=shirt.mhclo -o b.npz")
    sh("shellsplat redress a.npz --from b.npz --region upper -o c.npz")
    capsys.readouterr()
    sh("shellsplat info c.npz")
    assert json.loads(capsys.readouterr().out)["outfit"]["top"] == "shirt"
    sh("shellsplat items")
    assert "suit" in capsys.readouterr().out.split()


def test_the_commands_that_render_and_export(avatar_file):
    shutil.copy(avatar_file, "a.npz")
    Path("dance.bvh").write_text(bvh(frames=2))
    sh("shellsplat render a.npz --size 512x512 --motion walk --frame 10 --view 30 -o a.png")
    sh("shellsplat render a.npz --motion dance.bvh -o a.mp4 + --size 32x32")
    sh("shellsplat render a.npz --motion dance.bvh -o a_###.png + --size 32x32")
    sh("shellsplat export a.npz --pose sitting --detail 50000 --credits -o a.spz")
    assert all(map(_shows_something, ("a.png", "a_000.png", "a_001.png")))
    assert _frame_count("a.mp4") == 2
    assert Path("a.spz").stat().st_size > 200_000
    assert "Made with Shellsplat" in Path("a.credits.txt").read_text("utf-8")


def test_the_python_api():
    model = shellsplat.load_model()
    avatar = model.generate(seed=7, truncation=0.7)
    avatar = avatar.redress(model.generate(seed=8), "upper").recolor("shoes", "#803020")
    walk = shellsplat.load_motion("walk")
    gaussians = avatar.posed(walk[10])
    picture = shellsplat.render(avatar, pose=walk[10], size=(512, 512))
    shellsplat.write_image("a.png", picture)
    avatar.save("a.npz")

    columns = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, gaussians.colors
    assert [column.shape[1:] for column in columns] == [(3,), (4,), (3,), (), (3,)]
    assert _shows_something("a.png")
    assert shellsplat.load_avatar("a.npz").outfit == avatar.outfit


def test_the_table_of_python_names(model, avatar, walk):
    """With each argument under its documented name."""
    other = model.generate(
        seed=8, truncation=0.7, blend=(9, 0.3), vary=(2, 0.5), shape={"age": 0.8}, base=avatar, lock=["shoes"]
    )
    assert "suit" in model.items
    changed = model.reshape(avatar.wear(piece=model.piece(name="suit")), {"weight": 0.5}).without(slot="hat")
    changed = changed.recolor(slot="dress", color="#334466", pattern="stripes", accent="#ffffff")
    assert (changed.outfit["dress"], changed.origin["seed"]) == ("suit", 5)
    assert changed.credits and changed.skeleton.names[0] == "pelvis"
    assert len(avatar.redress(donor=other, region=avatar.posed().means[:, 2] > 1).posed(pose=None)) > 50_000

    small = shellsplat.simplify(avatar=avatar, count=500)
    pose = shellsplat.POSES["relaxed"] | shellsplat.Pose.from_degrees(left_elbow=(0, 0, -90)).mirrored()
    pose |= shellsplat.HAND_POSES["peace"]
    poses = list(shellsplat.load_motion(source="walk", fps=None, up=None).at(seconds=np.array([0, 0.5]), advance=False))
    aimed = shellsplat.Camera.look_at(eye=(0, -4, 1), target=(0, 0, 1), size=(32, 32), fov=30)
    camera = shellsplat.Camera(aimed.view, aimed.size, aimed.focal, aimed.center, False)
    picture = shellsplat.render(small, pose, (32, 32), camera=camera, view="left", portrait=False, device="cpu")
    frames = list(shellsplat.render_frames(avatar=small, poses=poses, size=(32, 32)))
    shellsplat.write_image(path="a.webp", rgba=picture, backdrop=None)
    shellsplat.write_video(path="a.mp4", pictures=[frame.rgba for frame in frames], fps=walk.fps)
    shellsplat.export(small, path="a.gltf", pose=pose, credits=True)
    shellsplat.export(small.posed(), "a.ply")
    assert _shows_something("a.webp") and _frame_count("a.mp4") == 2 and frames[0].depth.max() > 1
    assert Path("a.gltf").stat().st_size > Path("a.ply").stat().st_size > 20_000


def test_the_crowd_commands():
    small = "+ --count 4 --templates 1 --frames 2 --size 64x36"
    sh(f"shellsplat crowd --count 1000 --frames 100 --size 1280x720 -o crowd.mp4 {small}")
    sh(f"shellsplat crowd --count 5000 --motion walk=3 --motion idle --start 200 --frames 100 -o shot_####.png {small}")
    assert _frame_count("crowd.mp4") == 2
    assert _shows_something("shot_0201.png")
    sh(f"shellsplat study analyze {shlex.quote(str(ROOT / 'tests/data/simulated_responses.csv'))} -o results")
    sh(f"shellsplat crowd --thresholds results/thresholds.json -o crowd.mp4 {small} --frames 3")
    assert _frame_count("crowd.mp4") == 3


@pytest.mark.parametrize("kind", ["Surface", "Path"])
def test_the_crowd_api(kind):
    vertices, faces = [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2), (0, 2, 3)]
    ground = shellsplat.Surface(vertices, faces) if kind == "Surface" else shellsplat.Path([(-20, 0, 0), (20, 0, 0)])
    camera = shellsplat.Camera.look_at((0, -20, 5), (0, 0, 0), (64, 36))

    crowd = shellsplat.make_crowd(18, seed=1, spacing=1.3, motions={"walk": 2, "idle": 1}, ground=ground, templates=1)
    frame = shellsplat.render_crowd(crowd, seconds=2.0, size=(128, 72))
    for done in shellsplat.write_crowd("crowd.mp4", crowd, range(2), fps=30, camera=camera):
        print(done)
    person, pose = crowd.avatar(17), crowd.pose(17, seconds=2.0)

    assert frame.rgba[..., 3].any() and frame.depth.any()
    assert _frame_count("crowd.mp4") == 2
    assert np.ptp(person.posed(pose).means[:, 2]) > 1.3


def test_a_checkpoint():
    snapshots.write(Path("DeepFashion.pkl"), snapshots.snapshot(snapshots.Options()))
    Path("select_upper.txt").write_text("\n".join(map(str, range(20))))
    sh("shellsplat import-checkpoint DeepFashion.pkl -o deepfashion")
    sh("shellsplat generate --model deepfashion --seed 7 --shape beta0=1.5 -o a.npz")
    sh("shellsplat generate --model deepfashion --seed 8 -o b.npz")
    sh("shellsplat redress a.npz --from b.npz --region select_upper.txt -o c.npz")
    wearer, donor, redressed = (shellsplat.load_avatar(f"{name}.npz").posed().colors.sum() for name in "abc")
    assert redressed not in (wearer, donor)


def test_an_smpl_file():
    smpl_files.write_pickle(Path("SMPL_NEUTRAL.pkl"), 24)
    smpl_files.write_uv_mesh(Path("smpl_uv.obj"))
    pose, betas = np.full(72, 0.1), np.ones(10)
    body = shellsplat.load_smpl("SMPL_NEUTRAL.pkl", uv_mesh="smpl_uv.obj")
    vertices, joints = body.evaluate(pose, betas)
    assert np.isfinite(vertices).all() and joints.shape == (24, 3)


def test_training_on_pictures_and_fitting(capsys):
    from transformers import ResNetConfig, ResNetModel

    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])).save_pretrained("facebook/dinov2-small")
    small = "+ --size 16x32 --batch 4 --gaussians 1200"
    sh("shellsplat dataset -o people --seeds 0-999 + --seeds 0 --size 16x32")
    sh("shellsplat dataset -o held --seeds 3000-3249 + --seeds 3000 --size 16x32")
    sh(f"shellsplat train people -o small {small} --images 4")
    sh(f"shellsplat train people -o small {small} --images 8")
    assert list(Path("small/training").rglob("*tfevents*"))
    capsys.readouterr()
    sh("shellsplat evaluate --model small --dataset held --features facebook/dinov2-small")
    assert {"fid", "kid"} <= json.loads(capsys.readouterr().out).keys()

    sh("shellsplat dataset -o one --seeds 4001 --views 8 --size 128x256 + --views 2 --size 16x32")
    sh("shellsplat fit one --model small -o a.npz + --steps 4")
    assert shellsplat.render(shellsplat.load_avatar("a.npz"), size=(32, 32))[..., 3].any()


def test_making_a_model_from_a_wardrobe(shared, capsys):
    blenders = os.environ.get("SHELLSPLAT_TEST_BLENDERS", "").split(os.pathsep)
    for slot, asset in _ASSETS.items():
        shutil.copytree(next(shared.glob(f"wardrobe/**/{asset}")), Path("WARDROBE", slot, asset))
    sh("shellsplat bake WARDROBE -o bake --new-body")
    sh("shellsplat train bake -o model --epochs 24 + --epochs 1")
    shots = "--shots front back portrait stride"
    sh(f"shellsplat sheet --model model --seeds 0-63 {shots} --height 200 --columns 4 -o seeds.jpg + --seeds 0")
    sh("shellsplat dataset -o people --bake bake + --seeds 0 --views 1")
    assert _shows_something("seeds.jpg")
    if blenders[0]:
        renderer = shlex.join([blenders[0], str(ROOT / "benchmarks" / "render_meshes.py")])
        capsys.readouterr()
        sh(f"shellsplat evaluate --bake bake --wardrobe WARDROBE --mesh-renderer {renderer} + --model model --seeds 0")
        assert all(np.isfinite(list(json.loads(capsys.readouterr().out).values())))
