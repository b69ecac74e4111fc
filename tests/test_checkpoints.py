import lzma
import pickle

import numpy as np
import pytest
import torch

import shellsplat
import snapshots
from conftest import Trap
from shellsplat import Pose, ShellsplatError
from shellsplat.body.joints import SMPL
from shellsplat.body.linear_model import UPRIGHT
from shellsplat.cli import main
from shellsplat.core import rotations
from shellsplat.formats import pickles
from shellsplat.gsm.model import TRAINING_TURN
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


def _shape(golden, case):
    return {f"beta{k}": float(beta) for k, beta in enumerate(golden["labels"][case, 97:])}


@pytest.mark.parametrize("case", range(6))
def test_w_maps_and_attributes_match_the_authors(whole, golden, case):
    cutoff, z = int(golden["cutoff"][case]), torch.from_numpy(golden["z"][case, None]).float()
    ws = whole.network.styles(z, float(golden["psi"][case]), None if cutoff < 0 else cutoff)
    assert np.abs(ws[0].numpy() - golden["ws"][case]).max() < 1e-4
    kept, found = (
        golden["map_index"],
        {name: own[0].t().numpy() for name, own in whole.attributes(whole.values(ws[0])).items()},
    )
    assert np.abs(whole.network(ws)[0][:, kept][:, :, kept].numpy() - golden["maps"][case]).max() < 1e-4
    for name, tolerance in (("colors", 1e-4), ("opacities", 1e-4), ("scales", 1e-6)):
        assert np.abs(found[name] - golden[name][case]).max() < tolerance
    as_trained = rotations.multiply(rotations.multiply(TRAINING_TURN, rotations.inverse(UPRIGHT)), found["quats"])
    wanted = rotations.multiply(golden["quats_unposed"][case], TRAINING_TURN)
    assert np.abs((as_trained * wanted).sum(axis=1)).min() > 1 - 1e-5


@pytest.mark.parametrize("case", range(3))
def test_means_match_the_authors_at_rest_and_on_the_skin(whole, golden, case):
    """Case 0 is at rest. In the others their outer shells slide, as each turns about joints of its own."""
    avatar = whole.generate(int(golden["seeds"][case]), shape=_shape(golden, case))
    rotvecs = rotations.rotate(UPRIGHT, golden["labels"][case, 25:97].reshape(24, 3))
    ours = avatar.posed(Pose(dict(zip(SMPL, rotations.from_rotvecs(rotvecs))))).means
    lift = avatar.skeleton.joints[0] - whole.body.points(golden["labels"][case, 97:])[1][0] + whole.body.origin
    misses = np.linalg.norm(ours - lift - rotations.rotate(UPRIGHT, golden["means"][case]), axis=1).reshape(8, -1)
    assert misses.max() < 1e-4 or case > 0
    assert misses[4].mean() < 0.002
    assert misses.mean() < 0.015


def test_seeds_give_the_authors_people_oriented_as_in_training(whole, golden):
    gaussians, turn = whole.generate(int(golden["seeds"][0]), float(golden["psi"][0])).posed(), np.array([0.0, 1, 0, 0])
    assert np.abs(gaussians.colors - golden["colors"][0]).max() < 1e-4
    as_trained = rotations.multiply(rotations.multiply(turn, rotations.inverse(UPRIGHT)), gaussians.quats)
    assert np.abs((as_trained * rotations.multiply(golden["quats_unposed"][0], turn)).sum(axis=1)).min() > 1 - 1e-5


def test_the_authors_selection_files_work(whole, golden, shared):
    wearer, donor = whole.generate(1), whole.generate(2)
    mask = shellsplat.load_selection(shared / "gsm-golden/assets/select_upper.txt", wearer)
    assert np.array_equal(mask, golden["edit_mask"])
    colors = wearer.redress(donor, mask).posed().colors
    assert np.array_equal(colors, np.where(mask[:, None], donor.posed().colors, wearer.posed().colors))


def test_such_avatars_do_what_others_do(whole, folder, avatar, walk, tmp_path):
    first, second = whole.generate(1), whole.generate(2, blend=(3, 0.5))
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
    found, wanted = model.generate(3, 1.0).posed(), snapshots.gaussians(generator, 3)
    wanted["means"] = rotations.rotate(UPRIGHT, wanted["means"]) + model.body.origin
    assert all(np.abs(getattr(found, name) - own).max() < 1e-4 for name, own in wanted.items())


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
    assert np.array_equal(pickles.tensor(pickles.load(tmp_path / "a.pkl")), original)
