import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from garment_meshes import lathed, write_obj
from shellsplat import POSES, ShellsplatError, bake_garment
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.build.scattering import face_areas
from shellsplat.body.mesh import vertex_normals
from shellsplat.body.proxy import Part
from shellsplat.formats.textured_mesh import TexturedMesh
from shellsplat.importing.mesh_patches import parts, patches_of, subdivided

_RELAXED = POSES["relaxed"]
_SKIRT = lathed([(1.0, 0.16, 0.13), (0.87, 0.22, 0.16), (0.62, 0.27, 0.19)])  # which the hands reach into


@pytest.fixture(scope="module")
def mannequin(model, haired):
    return haired.without("coat").with_body(model.body({}))


def _posed(avatar, slot, pose):
    return avatar.posed(pose).means[avatar.dressed.labels.layers == SLOTS.index(slot)]


def _torn(avatar, slot, pose):
    """The share of neighbours that end over 5 cm apart."""
    bound = avatar.dressed.gaussians.means[avatar.dressed.labels.layers == SLOTS.index(slot)]
    neighbours = KDTree(bound).query(bound[::5], 5)[1]
    posed = _posed(avatar, slot, pose)
    return (np.linalg.norm(posed[neighbours] - posed[::5, None], axis=2) > 0.05).mean()


def test_sleeves_and_legs_that_touch_the_body_come_apart(model, haired, walk, tmp_path):
    stout = model.reshape(haired.without("coat"), {"weight": 0.7})
    proxy = stout.body.proxy
    faces = proxy.faces[proxy.faces_in(Part.CLOTH) & (proxy.template[proxy.faces[:, 0], 2] > 0.6)]
    posed = stout.dressed.vertices(_RELAXED)
    shell = posed + 0.015 * vertex_normals(posed, proxy.faces)
    piece = bake_garment(write_obj(tmp_path / "romper.obj", shell, faces[:, ::-1]), "dress", stout, _RELAXED)
    assert piece.name == "romper"
    assert proxy.faces_in(Part.CLOTH)[piece.gaussians.triangles].all()
    used = np.unique(faces)
    worn = stout.wear(piece)
    assert np.median(KDTree(_posed(worn, "dress", _RELAXED)).query(shell[used])[0]) < 0.004

    raised = stout.dressed.vertices(POSES["cheering"])
    gaps = KDTree(_posed(worn, "dress", POSES["cheering"])).query(raised[used])[0]
    assert np.quantile(gaps, 0.995) < 0.03
    assert _torn(haired.wear(piece), "dress", walk[0]) < 0.002


def test_a_skirt_hangs_across_the_legs_and_stays_out_of_the_hands(mannequin, haired, walk, tmp_path):
    piece = bake_garment(write_obj(tmp_path / "skirt.obj", *_SKIRT), "bottom", mannequin, _RELAXED, "tube")
    proxy = mannequin.body.proxy
    assert proxy.faces_in(Part.SKIRT)[piece.gaussians.triangles].mean() > 0.9
    worn = haired.wear(piece).recolor("bottom", "#0000ff")
    assert _posed(worn, "bottom", POSES["cheering"])[:, 2].max() < 1.25
    assert _torn(worn, "bottom", walk[0]) < 0.002
    assert np.median(worn.piece("bottom").albedo(proxy), axis=0) == pytest.approx([0, 0, 1], abs=0.02)


def test_a_poncho_stays_whole_and_leaves_the_arms_whole(mannequin, tmp_path):
    poncho = lathed([(1.42, 0.08, 0.09), (1.35, 0.22, 0.14), (1.0, 0.33, 0.2)])
    worn = mannequin.wear(bake_garment(write_obj(tmp_path / "poncho.obj", *poncho), "coat", mannequin, _RELAXED))
    assert _torn(worn, "coat", POSES["cheering"]) == 0
    before = (np.abs(mannequin.posed().means[:, 0]) > 0.27).sum()
    sleeves = (np.abs(worn.posed().means[:, 0]) > 0.27) & (worn.dressed.labels.layers != SLOTS.index("coat"))
    assert sleeves.sum() > 0.99 * before


@pytest.mark.parametrize(
    ("slot", "scale", "shift", "cause"),
    [
        ("bottom", 100, 0, "units are metres"),
        ("bottom", 0.01, 0, "units are metres"),
        ("bottom", 1, (2, 0, 0), "from where this avatar wears its bottom"),
        ("hat", 1, 0, "from where this avatar wears its hat"),
        ("top", 0.2, (0, 0, 0.95), "inside the body"),
        ("eyes", 1, 0, "cannot be baked as eyes"),
    ],
)
def test_a_mesh_that_is_not_around_the_body_is_refused(mannequin, tmp_path, slot, scale, shift, cause):
    path = write_obj(tmp_path / "a.obj", _SKIRT[0] * scale + shift, _SKIRT[1])
    with pytest.raises(ShellsplatError, match=cause):
        bake_garment(path, slot, mannequin)


@pytest.mark.parametrize(("name", "cause"), [("a.fbx", "not a.fbx"), ("a.glb", "cannot read"), ("a.obj", "no faces")])
def test_a_file_without_a_mesh_is_refused(mannequin, tmp_path, name, cause):
    (tmp_path / name).write_text("v 0 0 0")
    with pytest.raises(ShellsplatError, match=cause):
        bake_garment(tmp_path / name, "top", mannequin)


@given(st.integers(0, 2**32 - 1))
def test_subdividing_keeps_a_surface_and_patches_keep_it_joined(seed):
    vertices = np.random.default_rng(seed).uniform(0, 0.15, (4, 3))
    mesh = TexturedMesh("fold", vertices, np.array([[0, 1, 2], [2, 1, 3]]), uvs=vertices[:, :2])
    (finer,) = subdivided([mesh], 0.05)
    assert face_areas(finer.vertices, finer.faces).sum() == pytest.approx(face_areas(vertices, mesh.faces).sum())
    assert finer.uvs == pytest.approx(finer.vertices[:, :2])
    patches = patches_of([finer])
    assert not parts(patches.links, len(patches.points)).any()
    assert np.abs(patches.to_vertices @ patches.points - finer.vertices).max() < 0.015
