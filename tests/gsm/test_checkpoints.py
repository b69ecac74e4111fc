import lzma
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import shellsplat
import snapshots
from conftest import Trap
from shellsplat import Pose, ShellsplatError
from shellsplat.body.joints import SMPL
from shellsplat.body.linear_model import UPRIGHT
from shellsplat.cli import main
from shellsplat.core import rotations
from shellsplat.formats import pickled_values, pickles
from shellsplat.gsm.model import TRAINING_ORIENTATION
from snapshots import Options


@pytest.fixture(scope="module")
def golden(shared):
    return np.load(shared / "gsm-golden" / "expected.npz")


@pytest.fixture(scope="module")
def folder(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    (folder / "a.pkl").write_bytes(lzma.decompress((shared / "gsm-golden" / "network-snapshot.pkl.xz").read_bytes()))
    assert main(["import-checkpoint", str(folder / "a.pkl"), "-o", str(folder / "model")]) == 0
    return folder / "model"


@pytest.fixture(scope="module")
def whole(folder):
    return shellsplat.load_model(folder)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return shellsplat.import_checkpoint(snapshots.write(folder / "a.pkl", snapshots.snapshot(Options())), folder)


def _shape(golden, case):
    return {f"beta{k}": float(beta) for k, beta in enumerate(golden["labels"][case, 97:])}


def _as_trained(quats):
    return rotations.multiply(rotations.multiply(TRAINING_ORIENTATION, rotations.inverse(UPRIGHT)), quats)


def _same_rotations(a, b):
    return np.abs((a * b).sum(axis=1)).min() > 1 - 1e-5


@pytest.mark.parametrize("case", range(6))
def test_w_maps_and_attributes_match_the_authors(whole, golden, case):
    cutoff = int(golden["cutoff"][case])
    z = torch.from_numpy(golden["z"][case, None]).float()
    ws = whole.network.styles(z, float(golden["psi"][case]), None if cutoff < 0 else cutoff)
    assert np.abs(ws[0].numpy() - golden["ws"][case]).max() < 1e-4
    kept = golden["map_index"]
    assert np.abs(whole.network(ws)[0][:, kept][:, :, kept].numpy() - golden["maps"][case]).max() < 1e-4
    attributes = {name: batch[0].t().numpy() for name, batch in whole.attributes(whole.values(ws[0])).items()}
    for name, tolerance in (("colors", 1e-4), ("opacities", 1e-4), ("scales", 1e-6)):
        assert np.abs(attributes[name] - golden[name][case]).max() < tolerance
    wanted = rotations.multiply(golden["quats_unposed"][case], TRAINING_ORIENTATION)
    assert _same_rotations(_as_trained(attributes["quats"]), wanted)


@pytest.mark.parametrize("case", range(6))
def test_posed_means_match_the_authors_on_every_shell(whole, golden, case, tmp_path):
    """A file rounds each Gaussian's place in its triangle."""
    avatar = whole.generate(int(golden["seeds"][case]), shape=_shape(golden, case))
    avatar.save(tmp_path / "a.npz")
    rotvecs = rotations.rotate(UPRIGHT, golden["labels"][case, 25:97].reshape(24, 3))
    pose = Pose(dict(zip(SMPL, rotations.from_rotvecs(rotvecs))))
    body = whole.body_model
    lift = avatar.skeleton.joints[0] - body.skeleton(golden["labels"][case, 97:]).joints[0] + body.origin
    wanted = rotations.rotate(UPRIGHT, golden["means"][case]) + lift
    for each, tolerance in ((avatar, 1e-5), (shellsplat.load_avatar(tmp_path / "a.npz"), 1e-3)):
        assert np.linalg.norm(each.posed(pose).means - wanted, axis=1).max() < tolerance


def test_seeds_give_the_authors_people_oriented_as_in_training(whole, golden):
    gaussians = whole.generate(int(golden["seeds"][0]), float(golden["psi"][0])).posed()
    assert np.abs(gaussians.colors - golden["colors"][0].clip(0, 1)).max() < 1e-4
    assert np.abs(gaussians.scales - golden["scales"][0]).max() < 1e-6
    assert _same_rotations(_as_trained(gaussians.quats), rotations.multiply(golden["quats_unposed"][0], np.eye(4)[1]))


@pytest.mark.parametrize("saved", [False, True])
def test_the_authors_selection_files_work(whole, golden, shared, tmp_path, saved):
    wearer = whole.generate(1)
    donor = whole.generate(2)
    if saved:
        wearer.save(tmp_path / "a.npz")
        wearer = shellsplat.load_avatar(tmp_path / "a.npz")
    mask = shellsplat.load_selection(shared / "gsm-golden/assets/select_upper.txt", wearer)
    assert np.array_equal(mask, golden["edit_mask"])
    colors = wearer.redress(donor, mask).posed().colors
    assert np.array_equal(colors, np.where(mask[:, None], donor.posed().colors, wearer.posed().colors))


@pytest.mark.parametrize(("lines", "cause"), [("", "lists none"), ("1\n56", "from 0 to 55"), ("-1", "from 0 to 55")])
def test_a_bad_selection_is_refused(small, tmp_path, lines, cause):
    (tmp_path / "a.txt").write_text(lines)
    with pytest.raises(ShellsplatError, match=cause):
        shellsplat.load_selection(tmp_path / "a.txt", small.generate(0))


def test_a_selection_needs_an_avatar_of_a_gsm_model(avatar, tmp_path):
    (tmp_path / "a.txt").write_text("1")
    with pytest.raises(ShellsplatError, match="avatars of a GSM model"):
        shellsplat.load_selection(tmp_path / "a.txt", avatar)


@given(st.lists(st.floats(-1, 1), min_size=3 * len(SMPL), max_size=3 * len(SMPL)), st.floats(-3, 3))
def test_each_shell_turns_about_joints_of_its_own(small, angles, beta):
    rotvecs = np.reshape(angles, (-1, 3))
    avatar = small.generate(0, shape={"beta0": beta})
    means = avatar.posed(Pose(dict(zip(SMPL, rotations.from_rotvecs(rotations.rotate(UPRIGHT, rotvecs)))))).means
    misses = means - rotations.rotate(UPRIGHT, snapshots.posed_means(snapshots.snapshot(Options()), rotvecs, beta))
    assert np.ptp(misses, axis=0).max() < 1e-4  # but for the lift that stands it on the floor


def test_shells_are_labelled_from_the_inside(small):
    dressed = small.generate(0).dressed
    radii = np.linalg.norm(dressed.gaussians.means - small.body_model.origin, axis=1)
    assert (np.diff([radii[dressed.labels.shells == shell].mean() for shell in range(3)]) > 0).all()


def test_such_avatars_do_what_others_do(whole, folder, avatar, walk, tmp_path):
    first = whole.generate(1)
    second = whole.generate(2, blend=(3, 0.5))
    first.save(tmp_path / "a.npz")
    loaded = whole.reshape(shellsplat.load_avatar(tmp_path / "a.npz"), {"beta0": 0}).redress(second, "upper")
    changed = np.abs(loaded.posed().colors - first.posed().colors).max(axis=1) > 0.002
    assert 0.1 < changed.mean() < 0.6
    assert loaded.posed().means[changed, 2].min() > loaded.skeleton.hip_height - 0.1
    assert shellsplat.render(loaded, walk[3], (64, 64))[..., 3].mean() > 0.02
    shellsplat.export(loaded, tmp_path / "a.ply", walk[3])
    crowd = shellsplat.make_crowd(4, templates=2, model=folder)
    assert shellsplat.render_crowd(crowd, size=(64, 64), shadows=False).rgba[..., 3].mean() > 0.02
    with pytest.raises(ShellsplatError, match="different bodies"):
        avatar.redress(first)


@pytest.mark.parametrize(
    "options",
    [
        Options(shells=1, depth=1, scale_act="sigmoid"),
        Options(shells=5, resolution=32, widths=(128, 12), depth=8, clamp=1.5, scale_act="softplus", old_init=True),
        Options(shells=15, resolution=256, widths=(2048, 16), clamp=256, rotate=True),
    ],
)
def test_snapshots_of_other_sizes_and_options(tmp_path, options):
    generator = snapshots.snapshot(options)
    shellsplat.import_checkpoint(snapshots.write(tmp_path / "a.pkl", generator), tmp_path / "model")
    model = shellsplat.load_model(tmp_path / "model")
    gaussians = model.generate(3, 1.0).posed()
    wanted = snapshots.gaussians(generator, 3)
    wanted["means"] = rotations.rotate(UPRIGHT, wanted["means"]) + model.body_model.origin
    assert all(np.abs(getattr(gaussians, name) - column).max() < 1e-4 for name, column in wanted.items())


@pytest.mark.parametrize("arguments", [{}, {"rotate_gaussians": True}])
def test_what_older_code_did_not_store_is_derived(small, tmp_path, arguments):
    generator = snapshots.snapshot(Options())
    del generator.tex_final_res, generator.num_shells, generator.gaussians._rotate_gaussians
    generator.gaussians._init_kwargs |= arguments
    older = shellsplat.import_checkpoint(snapshots.write(tmp_path / "a.pkl", generator), tmp_path / "model")
    assert older.network.config == small.network.config
    assert older.pose_first == bool(arguments)
    assert np.array_equal(older.generate(1).posed().colors, small.generate(1).posed().colors)


@pytest.mark.parametrize("option", ["progressive_tex", "use_base_shell_for_correspondence"])
def test_options_that_are_not_understood_are_named(tmp_path, option):
    generator = snapshots.snapshot(Options())
    setattr(generator.gaussians if "shell" in option else generator, option, True)
    with pytest.raises(ShellsplatError, match=option):
        shellsplat.import_checkpoint(snapshots.write(tmp_path / "a.pkl", generator), tmp_path / "model")


def test_nothing_in_a_checkpoint_is_run(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"G_ema": Trap(tmp_path / "ran")}))
    with pytest.raises(ShellsplatError, match="as a GSM checkpoint"):
        shellsplat.import_checkpoint(tmp_path / "a.pkl", tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["a.pkl"]


def test_tensors_keep_their_offsets_and_strides(tmp_path):
    original = torch.arange(6000.0).reshape(60, 100)[3:, 5::2].T
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(torch.nn.Parameter(original), 4))
    assert np.array_equal(pickled_values.array(pickles.load(tmp_path / "a.pkl")), original)
