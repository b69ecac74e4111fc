"""What Import Person and Make Garment make of the artist's meshes and splats, before the backend sees them."""

import bpy
import numpy as np
import pytest
from support import NATIVE, select, store, stored

_RED = (0.8, 0.05, 0.02, 1)
_BLUE = (0.02, 0.1, 0.7, 1)


@pytest.fixture
def everything(addon):
    return lambda: {repr(block) for block in addon("scene.temporary")._blocks()}


@pytest.fixture
def through_glb(addon, everything, tmp_path, monkeypatch):
    """Hands objects over, checks that this leaves no trace, and opens the GLB in an empty file."""
    monkeypatch.setattr(addon("scene.color_baking"), "_TEXELS_ACROSS", 48)

    def through(*chosen):
        bpy.context.view_layer.update()
        before = everything(), bpy.context.scene, bpy.context.selected_objects, bpy.context.active_object
        parts = addon("scene.originals").among(chosen)
        addon("scene.mesh_export").write_glb(parts, np.eye(4), tmp_path / "a.glb", with_armatures=True)
        assert (everything(), bpy.context.scene, bpy.context.selected_objects, bpy.context.active_object) == before
        yield
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.gltf(
            filepath=str(tmp_path / "a.glb"), disable_bone_shape=True, guess_original_bind_pose=False
        )
        yield [each for each in bpy.context.scene.objects if each.type == "MESH"]

    return through


def _limb():
    """An armature of two bones, the upper one bent, and a strip from z = 0 to 2 that follows it."""
    bpy.ops.object.armature_add(enter_editmode=True)
    bpy.ops.armature.extrude_move(TRANSFORM_OT_translate={"value": (0, 0, 1)})
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.context.active_object
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=8, rotation=(np.pi / 2, 0, 0), location=(0, 0, 1))
    bpy.ops.object.transform_apply()
    strip = bpy.context.active_object
    for bone, rows in zip(rig.pose.bones, (stored(strip)[:, 2] <= 1, stored(strip)[:, 2] > 1)):
        strip.vertex_groups.new(name=bone.name).add(np.flatnonzero(rows).tolist(), 1, "REPLACE")
    strip.modifiers.new("Armature", "ARMATURE").object = rig
    rig.pose.bones[1].rotation_quaternion = (1, 1, 0, 0)
    return rig, strip


def _world_points(*objects):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    posed = [each.evaluated_get(depsgraph) for each in objects]
    return np.vstack([[each.matrix_world @ vertex.co for vertex in each.data.vertices] for each in posed])


def test_an_armature_stands_for_its_meshes_as_they_are_posed(through_glb):
    rig, strip = _limb()
    strip.modifiers.new("Thick", "SOLIDIFY").thickness = 0.2
    strip.shape_key_add()
    key = strip.shape_key_add()
    key.data[0].co.x -= 0.5
    key.value = 1
    bpy.ops.mesh.primitive_cube_add(size=0.2)
    held = bpy.context.active_object
    held.parent, held.parent_type, held.parent_bone = rig, "BONE", rig.pose.bones[1].name
    bpy.ops.mesh.primitive_ico_sphere_add()
    rig.pose.bones[0].custom_shape = bpy.context.active_object
    bpy.context.active_object.parent = rig
    rig.pose.bones[0].keyframe_insert("location")
    bpy.context.view_layer.update()
    rig.pose.bones[0].location.x = 0.3  # which is not keyed, so that a change of frame would undo it
    wanted = _world_points(strip, held)
    heads = [rig.matrix_world @ bone.head for bone in rig.pose.bones]
    steps = through_glb(rig)
    next(steps)
    assert np.array_equal(_world_points(strip, held), wanted)
    meshes = next(steps)
    distances = np.linalg.norm(_world_points(*meshes)[:, None] - wanted, axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4
    rig = meshes[0].find_armature()
    assert np.allclose([rig.matrix_world @ bone.head for bone in rig.pose.bones], heads, atol=1e-4)
    cube = min(meshes, key=lambda mesh: len(mesh.data.vertices))
    assert {cube.vertex_groups[vertex.groups[0].group].name for vertex in cube.data.vertices} == {"Bone.001"}


def _split_by_height(t):
    """1 in the upper half of an undeformed mesh."""
    generated = t.outputs("ShaderNodeTexCoord")["Generated"]
    return t.math("GREATER_THAN", t.node("ShaderNodeSeparateXYZ", generated)[2], 0.5)


def _metal(t):
    color = t("ShaderNodeMix", _split_by_height(t), _RED, _BLUE, data_type="RGBA")
    return t("ShaderNodeBsdfPrincipled", Base_Color=color, Metallic=1.0), _BLUE


def _mixed_in_a_group(t):
    group = bpy.data.node_groups.new("Cloth", "ShaderNodeTree")
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    inner = type(t)(group)
    inner.add("NodeGroupOutput", inner("ShaderNodeBsdfDiffuse", Color=_RED))
    shaders = t("ShaderNodeGroup", node_tree=group), t("ShaderNodeEmission", Color=_BLUE)
    return t("ShaderNodeMixShader", _split_by_height(t), *shaders), _BLUE


def _veil(t):
    clear = t.math("MULTIPLY", _split_by_height(t), 0.6)
    surface = t("ShaderNodeMixShader", clear, t("ShaderNodeBsdfDiffuse", Color=_RED), t("ShaderNodeBsdfTransparent"))
    return surface, (*_RED[:3], 0.4)


@pytest.mark.parametrize("shade", [_metal, _mixed_in_a_group, _veil])
def test_colours_that_gltf_cannot_express_are_baked(shade, addon, through_glb):
    _, strip = _limb()
    strip.data.uv_layers.remove(strip.data.uv_layers[0])
    material, tree = addon("scene.shaders").empty_material()
    surface, upper = shade(tree)
    tree.add("ShaderNodeOutputMaterial", Surface=surface)
    strip.data.materials.append(material)
    kinds = [node.type for node in material.node_tree.nodes]
    steps = through_glb(strip)
    next(steps)
    assert ([node.type for node in material.node_tree.nodes], len(strip.data.uv_layers)) == (kinds, 0)
    (mesh,) = next(steps)
    nodes = mesh.data.materials[0].node_tree.nodes
    texture = next(node for node in nodes if node.type == "TEX_IMAGE")
    pixels = np.reshape(texture.image.pixels, (*texture.image.size, 4))
    uvs = mesh.data.uv_layers[texture.inputs["Vector"].links[0].from_node.uv_map].uv
    for face in mesh.data.polygons:
        column, row = (np.mean([uvs[corner].vector for corner in face.loop_indices], axis=0) * len(pixels)).astype(int)
        *srgb, alpha = pixels[row, column]
        linear = ((np.array(srgb) + 0.055) / 1.055) ** 2.4
        is_upper = abs((mesh.matrix_world @ face.center).y) > 1e-3  # that half is bent forwards
        assert np.allclose([*linear, alpha], upper if is_upper else _RED, atol=0.02)


@pytest.mark.parametrize("route", ["alone", "emission", "camera", "product"])
def test_plain_textures_are_handed_over_unbaked(route, addon, through_glb):
    _, strip = _limb()
    material, t = addon("scene.shaders").empty_material()
    texture = t("ShaderNodeTexImage", image=bpy.data.images.new("Photograph", 5, 3))
    surface = texture if route == "alone" else t("ShaderNodeEmission", texture)
    if route == "camera":
        surface = t("ShaderNodeMixShader", t("ShaderNodeLightPath"), t("ShaderNodeBsdfTransparent"), surface)
    if route == "product":
        product = t("ShaderNodeMix", 1.0, texture, _RED, data_type="RGBA", blend_type="MULTIPLY")
        surface = t("ShaderNodeBsdfPrincipled", product)
    t.add("ShaderNodeOutputMaterial", Surface=surface)
    strip.data.materials.append(material)
    _, (mesh,) = through_glb(strip)
    nodes = mesh.data.materials[0].node_tree.nodes
    assert [node.image.size[:] for node in nodes if node.type == "TEX_IMAGE"] == [(5, 3)]
    factors = [node.inputs[7].default_value[:] for node in nodes if node.type == "MIX"]
    assert np.allclose(factors, [_RED]) if route == "product" else not factors


def _in_ply(path, columns):
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(columns['x'])}"]
    header += [*(f"property float {name}" for name in columns), "end_header\n"]
    path.write_bytes("\n".join(header).encode() + np.column_stack([*columns.values()]).astype("<f4").tobytes())
    return path


def test_splats_are_read_in_each_form_that_blender_holds_them(addon, tmp_path):
    random = np.random.default_rng(0)
    means, logs, quats, logits, terms = (random.normal(size=(5, *each)) for each in ([3], [3], [4], [], [16, 3]))
    quats /= np.linalg.norm(quats, axis=1, keepdims=True)
    opacities = 1 / (1 + np.exp(-logits))
    tables = {"f_dc": terms[:, 0], "f_rest": terms[:, 1:].swapaxes(1, 2).reshape(5, -1), "scale": logs, "rot": quats}
    columns = {f"{name}_{number}": each for name, table in tables.items() for number, each in enumerate(table.T)}
    bpy.ops.wm.ply_import(
        filepath=str(_in_ply(tmp_path / "a.ply", dict(zip("xyz", means.T), opacity=logits, **columns)))
    )
    opened = bpy.context.active_object
    assert opened.type == ("POINTCLOUD" if NATIVE else "MESH")
    other = bpy.data.objects.new("Another add-on's", bpy.data.meshes.new("Splats"))
    bpy.context.scene.collection.objects.link(other)
    other.data.from_pydata(means.tolist(), [], [])
    vectors = {"quatxyz": quats[:, :3], "scale": np.exp(logs)} | {f"sh{n}": terms[:, n] for n in range(16)}
    for name, values in vectors.items():
        store(other, name, values.astype("f4"), kind="FLOAT_VECTOR")
    for name, values in (("quatw", quats[:, 3]), ("opacity", opacities)):
        store(other, name, values.astype("f4"), "value", "FLOAT")

    addon("scene.foreign_splats").write([opened, other], np.eye(4), tmp_path / "a.npz")
    arrays = np.load(tmp_path / "a.npz")
    wanted = {"means": means, "quats": quats, "scales": np.exp(logs), "opacities": opacities}
    for name, values in (wanted | {f"term{n}": terms[:, n] for n in range(16)}).items():
        assert np.allclose([arrays[f"0/{name}"], arrays[f"1/{name}"]], values, atol=1e-5), name


def test_a_file_that_only_blender_reads_leaves_nothing_behind(addon, everything, tmp_path):
    rig, strip = _limb()
    material, t = addon("scene.shaders").empty_material()
    image = bpy.data.images.new("Outside", 4, 4)
    image.save(filepath=str(tmp_path / "outside.png"))
    texture = t("ShaderNodeTexImage", image=bpy.data.images.load(str(tmp_path / "outside.png")))
    t.add("ShaderNodeOutputMaterial", Surface=t("ShaderNodeBsdfPrincipled", Base_Color=texture))
    strip.data.materials.append(material)
    (tmp_path / "inner").mkdir()
    for folder in (tmp_path, tmp_path / "inner"):
        bpy.ops.export_scene.fbx(filepath=str(folder / "a.fbx"), path_mode="ABSOLUTE", bake_anim=False)
    (tmp_path / "b.fbx").write_text("nonsense")
    select(rig)
    before = everything()
    for folder, is_textured in ((tmp_path, True), (tmp_path / "inner", False)):
        with addon("scene.foreign_files").opened(folder / "a.fbx") as ((part,), notes):
            kinds = [node.type for node in part.data.materials[0].node_tree.nodes]
            assert ("TEX_IMAGE" in kinds, not notes) == (is_textured, is_textured)
    for name in ("b.fbx", "c.fbx"):
        with pytest.raises(RuntimeError, match=f"Cannot read .*{name}"):
            bpy.ops.shellsplat.import_person(filepath=str(tmp_path / name))
    assert (everything(), bpy.context.selected_objects) == (before, [rig])
