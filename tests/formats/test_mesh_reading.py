import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plyfile import PlyData, PlyElement

from people_files import QUARTERS, SQUARE, SQUARE_FACES, SQUARE_UVS, Gltf, encoded, textured_square, to_y_up
from shellsplat import ShellsplatError
from shellsplat.body.mesh import face_normals
from shellsplat.core.colors import to_linear
from shellsplat.formats import meshopt
from shellsplat.formats.gltf_schema import CompressedView
from shellsplat.formats.polygons import triangulated
from shellsplat.formats.textured_mesh import CLAY, Wrap
from shellsplat.importing.sources import read_source

_FRONT = [[0, -0.5, 0]] * 2  # the area normals of the square's triangles
_OBJ = """mtllib my coat.mtl
v 0 0 0
v 1 0 0
v 1 1 0
v 0 1 0
vt 0 0
vt 1 0
vt 1 1
vt 0 1
o left sleeve
usemtl red wool
f -4/-4 -3/-3 \\
  -2/-2 -1/-1 # a quad
usemtl plain
f 1//1 2//1 3//1
"""
_MTL = "newmtl red wool\nKd 0.6 0.6 0.6\nmap_Kd -s 2 1 1 -clamp on C:\\art\\Red Wool.png\nnewmtl plain\nKd 0 0.5 1\n"
# As meshoptimizer 1.3 encodes them.
_CORNERS = [0, 1, 2, 2, 1, 3, 4, 6, 5, 7, 8, 9, 9, 8, 10, 300, 2, 7, 7, 2, 301, 0, 1, 2]
_STREAMS = {
    "TRIANGLES": "e1f010feff1eff1efef00cff02020294c40400007687566778a9866589689801690000",
    "INDICES": "d1000404000208040802080404000208b1091e1400120506040400000000",
    "ATTRIBUTES": "a000052aaaaaaaaa000000070002060a0e12161a1e22262a2e32363aff0000003e42464a0700020e264a7ab6fead4d1e96e5"
    "5546eeff0000005d62d106" + "00" * 28 + "01000000",
}


def _mesh(file, folder, name="a.glb"):
    (mesh,) = read_source(file.save(folder / name)).meshes
    return mesh


def _obj(folder, text=_OBJ):
    (folder / "red wool.png").write_bytes(encoded(QUARTERS))
    (folder / "my coat.mtl").write_text(_MTL)
    (folder / "a.obj").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return folder / "a.obj"


def _ply(path, faces, **layout):
    names = [*((axis, "f4") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))]
    vertices = np.array([(*point, 255, 128, 60 * number) for number, point in enumerate(SQUARE)], names)
    polygons = np.array([(face,) for face in faces], [("vertex_indices", "i4", (len(faces[0]),))])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(polygons, "face")], **layout).write(path)
    return path


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_a_textured_mesh_stands_up_and_faces_front(tmp_path, name):
    mesh = _mesh(textured_square(), tmp_path, name)
    assert np.array_equal(to_y_up(mesh.vertices), SQUARE)
    assert np.allclose(face_normals(mesh.vertices, mesh.faces), _FRONT)
    assert np.array_equal(mesh.uvs, SQUARE_UVS)
    assert np.array_equal(mesh.material.texture.pixels, QUARTERS)
    assert mesh.holds_light
    assert mesh.skin_weights is None


def test_nodes_nest_and_mirror(tmp_path):
    file = Gltf()
    child = file.add("nodes", mesh=file.mesh(), scale=[-2, 2, 2], translation=[1, 0, 0])
    file.add("nodes", mesh=0)  # in no scene
    file.add("scenes", nodes=[file.add("nodes", children=[child], matrix=[*np.eye(4)[:3].ravel(), 0, 5, 0, 1])])
    mesh = _mesh(file, tmp_path)
    assert np.allclose(to_y_up(mesh.vertices), SQUARE * (-2, 2, 2) + (1, 5, 0))
    assert np.allclose(face_normals(mesh.vertices, mesh.faces) / 4, _FRONT)
    assert mesh.material.color == CLAY


def test_quantised_strided_positions_take_a_sparse_morph(tmp_path):
    file = Gltf()
    file.add("nodes", mesh=file.mesh(np.int16(np.c_[SQUARE, np.ones(4)] * 32767)))
    file.json["accessors"][0] |= {"type": "VEC3", "normalized": True}
    file.json["bufferViews"][0]["byteStride"] = 8
    indices = {"bufferView": file.view(bytes([2])), "componentType": 5121}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": file.view(np.float32([0, 0, 4]).tobytes())}}
    target = file.add("accessors", componentType=5126, count=4, type="VEC3", sparse=sparse)
    file.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": target}]
    file.json["meshes"][0]["weights"] = [0.25]
    assert np.allclose(to_y_up(_mesh(file, tmp_path).vertices), [[0, 0, 0], [1, 0, 0], [1, 1, 1], [0, 1, 0]])


@pytest.mark.parametrize(("mode", "corners"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_keep_their_winding(tmp_path, mode, corners):
    file = Gltf()
    file.add("nodes", mesh=file.mesh(faces=np.uint8(corners), mode=mode))
    mesh = _mesh(file, tmp_path)
    assert np.allclose(face_normals(mesh.vertices, mesh.faces), _FRONT)


def test_a_texture_is_transformed_wrapped_and_cut_out(tmp_path):
    file = Gltf()
    change = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
    use = file.texture(wrapS=33071, wrapT=33648) | {"extensions": {"KHR_texture_transform": change}}
    webp = file.add("images", bufferView=file.view(encoded(QUARTERS[::-1], "WEBP")))
    file.json["textures"][0]["extensions"] = {"EXT_texture_webp": {"source": webp}}
    gloss = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": use, "diffuseFactor": [1, 0.5, 1, 1]}}
    material = file.add("materials", extensions=gloss, alphaMode="MASK", normalTexture=use)
    attributes = {"TEXCOORD_0": 0 * SQUARE_UVS, "TEXCOORD_1": SQUARE_UVS, "COLOR_0": SQUARE}
    file.add("nodes", mesh=file.mesh(attributes=attributes, material=material))
    mesh = _mesh(file, tmp_path)
    assert np.allclose(mesh.uvs, [[0.5, 1], [0.5, 0.5], [0, 0.5], [0, 1]])  # the lower left quarter
    assert np.array_equal(mesh.colors, np.c_[SQUARE, np.ones(4)])
    assert np.array_equal(mesh.material.texture.pixels, QUARTERS[::-1])
    assert mesh.material.texture.wraps == (Wrap.CLAMP, Wrap.MIRROR)
    assert (mesh.material.color, mesh.material.cutoff, mesh.material.is_opaque) == ((1, 0.5, 1, 1), 0.5, False)
    assert not mesh.holds_light


def test_a_scan_may_keep_its_photograph_in_the_emission(tmp_path):
    file = textured_square()
    dark = {"baseColorFactor": [0, 0, 0, 1]}
    file.json["materials"] = [
        {"pbrMetallicRoughness": dark, "emissiveTexture": {"index": 0}, "emissiveFactor": [1] * 3}
    ]
    material = _mesh(file, tmp_path).material
    assert (material.color, material.is_unlit) == ((1, 1, 1, 1), True)
    assert np.array_equal(material.texture.pixels, QUARTERS)


def test_credits_are_those_that_the_file_states(tmp_path):
    file = textured_square()
    assert read_source(file.save(tmp_path / "a.glb")).credits == ()
    file.json["asset"] |= {"copyright": "Ann", "extras": {"license": "CC-BY-4.0"}}
    credit = {"title": "a", "author": "Ann", "licence": "CC-BY-4.0", "source": ""}
    assert read_source(file.save(tmp_path / "a.glb")).credits == (credit,)


def test_only_files_in_its_own_folder_are_opened(tmp_path):
    file = textured_square()
    (tmp_path / "model" / "textures").mkdir(parents=True)
    (tmp_path / "textures").mkdir()
    for path in ("model/textures/a b.png", "textures/private.png"):
        (tmp_path / path).write_bytes(encoded(QUARTERS))
    file.json["images"] = [{"uri": "textures/a%20b.png"}]
    assert np.array_equal(_mesh(file, tmp_path / "model", "a.gltf").material.texture.pixels, QUARTERS)
    for uri in ("../textures/private.png", str(tmp_path / "textures/private.png")):
        file.json["images"] = [{"uri": uri}]
        with pytest.raises(ShellsplatError, match="not in its folder"):
            _mesh(file, tmp_path / "model", "a.gltf")


def test_what_only_blender_reads_is_sent_there(tmp_path):
    file = textured_square()
    file.json["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    for path in (file.save(tmp_path / "a.glb"), tmp_path / "a.fbx"):
        with pytest.raises(ShellsplatError, match=r"Blender.*Import Person"):
            read_source(path)


@pytest.mark.parametrize("mode", _STREAMS)
def test_meshopt_streams_are_decoded_and_short_ones_refused(mode):
    stream = memoryview(bytes.fromhex(_STREAMS[mode]))
    count = 20 if mode == "ATTRIBUTES" else len(_CORNERS)
    view = CompressedView(buffer=0, byte_length=len(stream), byte_stride=4, count=count, mode=mode)
    decoded = meshopt.decode(stream, view)
    if mode == "ATTRIBUTES":
        assert list(decoded) == (np.arange(20)[:, None] ** np.arange(4) % 256).ravel().tolist()
    else:
        found = np.frombuffer(decoded, "<u4").reshape(-1, 3).tolist()
        for triangle, (a, b, c) in zip(found, np.reshape(_CORNERS, (-1, 3)).tolist(), strict=True):
            assert triangle in ([a, b, c], [b, c, a], [c, a, b])
    with pytest.raises(ValueError, match="damaged"):
        meshopt.decode(stream[:12], view)


def test_an_obj_from_windows_is_read(tmp_path):
    wool, plain = read_source(_obj(tmp_path)).meshes
    assert (wool.name, wool.material.name, wool.material.color) == ("left sleeve", "red wool", (1, 1, 1, 1))
    assert np.allclose(face_normals(wool.vertices, wool.faces), _FRONT)
    assert np.allclose(wool.uvs, SQUARE_UVS * (2, 1))
    assert np.array_equal(wool.material.texture.pixels, QUARTERS)
    assert (plain.material.color, plain.material.texture, len(plain.faces)) == ((0, 0.5, 1, 1), None, 1)


def test_an_obj_may_have_vertex_colours(tmp_path):
    (mesh,) = read_source(_obj(tmp_path, "v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 0.5\nf 1 2 3\n")).meshes
    assert np.allclose(mesh.colors[:, :3], to_linear(np.diag([1, 1, 0.5])))


@pytest.mark.parametrize("layout", [{}, {"text": True}])
@pytest.mark.parametrize("faces", [SQUARE_FACES, [[0, 1, 2, 3]]])
def test_a_ply_with_faces_is_a_mesh(tmp_path, faces, layout):
    (mesh,) = read_source(_ply(tmp_path / "a.ply", faces, **layout)).meshes
    assert np.allclose(face_normals(mesh.vertices, mesh.faces), _FRONT)
    assert np.allclose(mesh.colors[1, :3], to_linear(np.array([255, 128, 60]) / 255))


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=14))
def test_a_concave_polygon_is_covered_once(radii):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    points = np.c_[np.cos(angles), np.sin(angles), 0 * angles] * np.c_[radii]
    areas = face_normals(points, triangulated(points, np.arange(len(radii)), np.array([len(radii)])))[:, 2]
    assert np.abs(areas).sum() == pytest.approx(np.cross(points, np.roll(points, -1, axis=0)).sum() / 2)


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.ply", "a.obj"])
def test_a_damaged_file_is_read_or_refused_in_a_line(tmp_path, name):
    _obj(tmp_path)
    _ply(tmp_path / "a.ply", SQUARE_FACES)
    path = textured_square().save(tmp_path / name) if ".gl" in name else tmp_path / name
    content = path.read_bytes()
    random = np.random.default_rng(0)
    messages = []
    for at in random.integers(len(content), size=60):
        for damaged in (content[:at], content[:at] + bytes([random.choice(list(b"-09 \xff"))]) + content[at + 1 :]):
            path.write_bytes(damaged)
            try:
                read_source(path)
            except ShellsplatError as error:
                messages.append(str(error))
    assert len(messages) > 30
    assert all(name in message and "\n" not in message for message in messages)


def test_nodes_in_a_ring_are_refused(tmp_path):
    file = textured_square()
    file.json["nodes"][0]["children"] = [0]
    with pytest.raises(ShellsplatError, match="tree"):
        _mesh(file, tmp_path)
