from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import shellsplat
from shellsplat import Camera, ShellsplatError, print_image, project_image, without_prints
from shellsplat.avatar.slots import SLOTS
from shellsplat.core import harmonics, rotations
from shellsplat.core.colors import flattened
from shellsplat.importing.projector import looked_up, projected

_WIDTH = 0.12  # metres, at which the capitals are 2 cm tall
_PIXELS_PER_METRE = 540  # of a full-body shot that is 1080 pixels high


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    image = Image.new("RGBA", (600, 200))
    ImageDraw.Draw(image).text((300, 100), "SPLAT", "yellow", ImageFont.load_default(143), "mm", stroke_width=2)
    path = tmp_path_factory.mktemp("print") / "letters.png"
    image.save(path)
    return path


@pytest.fixture(scope="module")
def plain(model, haired):
    return haired.without("coat").without("hair").wear(model.piece("crew_tee")).recolor("top", "#102040")


@pytest.fixture(scope="module")
def printed(plain, letters):
    return print_image(plain, "top", letters, width=_WIDTH)


def _ink(avatar):
    """[N] the alpha of the ink on each drawn Gaussian."""
    labels = avatar.dressed.labels
    alpha = np.zeros(len(labels))
    on_top = labels.layers == SLOTS.index("top")
    alpha[on_top] = avatar.piece("top").override("ink")[labels.rows[on_top], 3]
    return alpha


def _likeness(avatar, pose, letters, center, size=1):
    """The correlation of the image with a picture from the front, at the scale of a full-body shot."""
    pixels = np.rint(np.array([_WIDTH, _WIDTH / 3]) * _PIXELS_PER_METRE).astype(int).tolist()
    view = Camera.look_at(center - (0, 3, 0), center, pixels).view
    camera = Camera(view, pixels, (pixels[0] / _WIDTH / size,) * 2, np.divide(pixels, 2), orthographic=True)
    red = flattened(shellsplat.render(avatar, pose, camera=camera, device="cpu"))[..., 0]
    ideal = Image.open(letters).getchannel("A").resize(pixels, Image.Resampling.BOX)
    return np.corrcoef(red.ravel(), np.ravel(ideal))[0, 1]


def _facing_front(avatar, pose, size=1):
    joints = avatar.skeleton.transforms(pose).apply(avatar.skeleton.joints)
    projector = np.eye(4)
    projector[:3, :3] = size * _WIDTH * np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    projector[:3, 3] = joints[avatar.skeleton.names.index("spine3")]
    return projector


def test_small_letters_lie_where_a_projector_casts_them_on_a_large_walker(plain, letters, walk):
    giant = replace(plain, rig_edits=replace(plain.rig_edits, size=2.0))
    projector = _facing_front(giant, walk[8], 2)
    result = project_image(giant, "top", letters, projector, walk[8])
    assert _likeness(result, walk[8], letters, projector[:3, 3], 2) > 0.9


def test_a_faint_scan_takes_a_print_and_lends_it_its_attributes(plain, letters):
    top = plain.piece("top")
    random = np.random.default_rng(0)
    haze = top.gaussians[np.tile(np.arange(len(top.gaussians)), 2)]
    count = len(haze)
    attributes = {"capture": np.full(count, 7), **harmonics.packed(np.full((count, 3, 3), 0.05))}
    offsets = haze.offsets + random.normal(0, 0.003, (count, 3))
    haze = replace(
        haze, offsets=offsets, opacities=np.full(count, 0.3), occlusion=np.ones(count), attributes=attributes
    )
    scanned = replace(plain.wear(replace(top, gaussians=haze)), known_layers=plain.layers)
    projector = _facing_front(scanned, shellsplat.Pose())
    result = project_image(scanned, "top", letters, projector)
    assert _likeness(result, None, letters, projector[:3, 3]) > 0.85
    added = result.piece("top").gaussians.attributes
    alpha = result.piece("top").overrides["ink"][count:, 3]
    assert (added["capture"] == 7).all()
    assert not added["harmonics1"][count:][alpha == 1].any()
    assert added["harmonics1"][count:][alpha == 0].any(axis=1).all()


def test_only_the_front_is_printed(plain, printed):
    inked = printed.dressed.gaussians.means[_ink(printed) > 0]
    assert inked[:, 1].max() < printed.body.skeleton.joint("spine3")[1] - 0.03
    assert 0.6 * _WIDTH < np.ptp(inked[:, 0]) < _WIDTH
    before, after = (shellsplat.render(each, size=(64, 128), view="back", device="cpu") for each in (plain, printed))
    assert np.abs(before - after).max() < 0.03


def test_ink_keeps_its_colour_while_the_cloth_is_dyed(printed):
    green = printed.recolor("top", "#00c000")
    albedo = green.dressed.gaussians.attributes["albedo"]
    alpha = _ink(green)
    assert np.abs(albedo[alpha == 1] - (1, 1, 0)).max() < 0.02
    top = green.piece("top")
    between = top.albedo(green.body.proxy)[(top.overrides["added_by_print"] > 0) & (top.overrides["ink"][:, 3] == 0)]
    assert np.abs(np.median(between, axis=0) - (0, 0.75, 0)).max() < 0.1


def test_a_print_travels_with_its_piece(model, printed, tmp_path):
    printed.save(tmp_path / "a.npz")
    loaded = shellsplat.load_avatar(tmp_path / "a.npz")
    assert np.array_equal(loaded.dressed.gaussians.colors, printed.dressed.gaussians.colors)
    other = model.generate(8).redress(loaded, "upper")
    assert (_ink(other) == 1).sum() == (_ink(printed) == 1).sum() > 1000


def test_prints_stack_and_come_off_leaving_the_artists_edits(printed, plain, letters, tmp_path):
    top = printed.piece("top")
    deleted = np.arange(len(top.gaussians)) < 50
    edited = printed.wear(replace(top, overrides={**top.overrides, "deleted": deleted}))
    Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    twice = print_image(edited, "top", tmp_path / "red.png", width=0.03, offset=(0.02, 0))
    ink = twice.piece("top").overrides["ink"][twice.piece("top").present]
    assert min((ink == colour).all(axis=1).sum() for colour in ((1, 0, 0, 1), (1, 1, 0, 1))) > 500
    bare = without_prints(twice).piece("top")
    assert np.array_equal(bare.gaussians.offsets, plain.piece("top").gaussians.offsets)
    assert list(bare.overrides) == ["deleted"]
    assert np.array_equal(bare.present, ~deleted[: len(bare.gaussians)])


@given(st.tuples(*[st.floats(-180, 180)] * 3), st.floats(0.02, 0.1), st.sampled_from([1, -1]))
def test_any_projector_puts_the_top_left_of_an_image_at_its_own(degrees, scale, mirror):
    image = Image.new("RGBa", (40, 20))
    image.paste("white", (0, 0, 20, 10))
    projector = np.eye(4)
    projector[:3, :3] = rotations.to_matrices(rotations.from_degrees(*degrees)) * scale * (mirror, 1, 1)
    projection = projected(image, projector, 1)
    quarters = np.array([(-2, 1, 0), (2, 1, 0), (-2, -1, 0), (2, -1, 0)]) / 8 @ projector[:3, :3].T
    assert looked_up(projection.ink, projection.to_texels(quarters))[:, 3] == pytest.approx([1, 0, 0, 0], abs=0.01)
    assert projection.axes[:, 2] == pytest.approx(projector[:3, 2] / scale, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"slot": "skin"}, "not on skin"),
        ({"slot": "coat"}, "not on coat"),
        ({"side": "top"}, "no side named"),
        ({"width": 20}, "not 20 m"),
        ({"width": float("nan")}, "positive width"),
        ({"offset": (0, 3), "width": 0.02}, "misses the top"),
        ({"offset": (1e300, 0), "width": 0.02}, "misses the top"),
        ({"image": __file__}, "as an image"),
    ],
)
def test_bad_prints_are_refused(plain, letters, arguments, cause):
    with pytest.raises(ShellsplatError, match=cause):
        print_image(plain, **{"slot": "top", "image": letters, **arguments})


def test_flat_projectors_and_missing_prints_are_refused(plain, letters):
    with pytest.raises(ShellsplatError, match="no direction"):
        project_image(plain, "top", letters, np.diag([0.1, 0.1, 0, 1]))
    with pytest.raises(ShellsplatError, match="no prints"):
        without_prints(plain, "top")
