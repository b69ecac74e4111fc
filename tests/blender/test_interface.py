"""Panels, jobs that run from the interface, and clicks on people.

Blender without a window has real layouts, operators and timers, but no event loop. So the tests hand the events over.
"""

import json
import re
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from support import PACKAGE, attribute, cloud_of, described, ops, person, select

_TIMER = SimpleNamespace(type="TIMER", value="NOTHING")


def _items(node):
    yield node
    for child in node.get("items", ()):
        yield from _items(child)


def _drawn(kind, **members):
    """The buttons that a panel or menu puts into a real layout."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "UI")
    with bpy.context.temp_override(window=window, area=area, region=region, **members):
        if hasattr(kind, "poll") and not kind.poll(bpy.context):
            return []
        layout = bpy.context.window_manager.popover_begin__internal().layout
        # Only a region can make an instance of a panel.
        kind.draw(SimpleNamespace(layout=layout, fill=lambda *given: kind.fill(None, *given)), bpy.context)
        return [item for root in layout.introspect() for item in _items(root) if "items" not in item]


def _draw_own_work(addon, cloud, draw_all, monkeypatch):
    """As for an imported person with a prop, an item in the library and an image Empty."""
    item = {"name": "Cape", "key": "library:Cape", "slot": "top", "thumbnail": "missing.png"}
    monkeypatch.setitem(addon("backend.catalog").entries, "library", [item])
    description = described(cloud)
    record = {"name": "scan", "notes": ["Found a cup."], "props": {"cup": "head"}, "quats": {}, "root_motion": [0] * 3}
    description["origin"]["import"] = record
    description["outfit"]["prop"] = "cup"
    cloud.data["shellsplat_avatar"] = json.dumps(description)
    ops.color_slots()
    draw_all()
    bpy.ops.object.empty_add(type="IMAGE")
    select(cloud.parent, bpy.context.active_object)
    draw_all()


def test_every_panel_draws_in_every_state(addon, scene, capfd, monkeypatch):
    panels = [kind for kind in addon("panels").CLASSES if issubclass(kind, bpy.types.Panel)]
    drawn = {kind.bl_idname: [] for kind in panels}

    def draw_all():
        for kind in panels:
            drawn[kind.bl_idname] += _drawn(kind)
        for job in list(addon("jobs").running):  # the gallery's
            job.cancel()

    with monkeypatch.context() as patch:
        patch.delenv("SHELLSPLAT_PYTHON")
        draw_all()
    addon("backend.catalog").keep_fresh()
    while addon("jobs").running:
        addon("jobs").running[0].advance(1)
    draw_all()
    first, _ = person(1)
    second, cloud = person(5)
    select(second, first)
    scene.shellsplat.target = "ACTIVE"
    ops.use_engine()
    draw_all()
    found = {"joints": {"head": "Kopf", "left_wrist": None}, "bones": ["Kopf", "Pfote"], "missing": ["left_wrist"]}
    scene.shellsplat_bones.show({**found, "chosen": {}}, {"armature": "Wolf"})
    draw_all()
    assert any("Pfote" in item.get("draw_string", "") for item in drawn["SHELLSPLAT_PT_bone_map"])
    _draw_own_work(addon, cloud, draw_all, monkeypatch)
    (menu,) = (kind for kind in addon("panels").CLASSES if issubclass(kind, bpy.types.Menu))
    drawn["menu"] = _drawn(menu, shellsplat_slot=addon("editing").control("top"))
    cloud.data["shellsplat_avatar"] = "damaged"
    draw_all()
    ops.crowd(count=2, templates=1, finest="3000")
    draw_all()

    assert all(drawn.values())
    assert any("Found a cup." in item.get("draw_string", "") for item in drawn["SHELLSPLAT_PT_imported"])
    assert all("library:Cape" in str(drawn[name]) for name in ("SHELLSPLAT_PT_library", "menu"))
    assert any("damaged" in item.get("draw_string", "") for item in drawn["SHELLSPLAT_PT_outfit"])
    offered = {item["operator"].partition("(")[0] for items in drawn.values() for item in items if "operator" in item}
    hidden = {"cancel", "edit", "import_checkpoint", "reconnect", "remove_backend", "reshape", "take_off"}
    assert {f"bpy.ops.shellsplat.{name}" for name in set(dir(ops)) - hidden} <= offered
    said = "".join(capfd.readouterr())
    assert not [complaint for complaint in ("not found", "unknown operator", "Traceback") if complaint in said]


def test_the_status_offers_to_cancel_a_job_and_to_reconnect_a_backend(addon, monkeypatch):
    panel = addon("panels.status").SHELLSPLAT_PT_status
    monkeypatch.setattr(addon("backend.catalog"), "keep_fresh", lambda: None)
    job = addon("jobs").Job((share for share in (0.5,)), "Working")
    try:
        assert "shellsplat.cancel" in str(_drawn(panel))
    finally:
        job.cancel()
    monkeypatch.setattr(addon("backend.catalog"), "error", "It stopped")
    assert all(text in str(_drawn(panel)) for text in ("It stopped", "shellsplat.reconnect"))


def test_blenders_menus_get_their_entries(addon):
    entries = [_drawn(SimpleNamespace(draw=draw)) for draw in addon("panels")._MENUS.values()]
    offered = set(re.findall(r"shellsplat\.(\w+)\(", str(entries)))
    assert offered == {"generate", "import_avatar", "import_person", "import_motion", "export_avatar", "export_splats"}


def test_the_preferences_draw(capfd):
    preferences = bpy.context.preferences.addons[PACKAGE].preferences
    layout = bpy.context.window_manager.popover_begin__internal().layout
    preferences.__class__.layout = layout
    try:
        preferences.draw(bpy.context)
    finally:
        del preferences.__class__.layout
    assert "import_checkpoint" in str(layout.introspect())
    assert "not found" not in "".join(capfd.readouterr())


@pytest.fixture
def run_modal(addon):
    """Runs a job as a click on a button does. `events` may yield events before the timer's take over."""
    jobs = addon("jobs")

    def run(steps, events=()):
        statuses = []

        class TEST_OT_modal(addon("operators.base").JobOperator):
            bl_idname = "test.modal"
            bl_label = "Test"

            def steps(self, context):
                return steps

            def execute(self, context):
                statuses.append(self.start(context))
                pending = iter(events)
                while statuses[-1] & {"RUNNING_MODAL", "PASS_THROUGH"}:
                    assert not ops.generate.poll()
                    statuses.append(self.modal(context, next(pending, _TIMER)))
                assert self._timer is None
                assert not jobs.busy()
                return statuses[-1]

        bpy.utils.register_class(TEST_OT_modal)
        try:
            bpy.ops.test.modal()
        finally:
            bpy.utils.unregister_class(TEST_OT_modal)
        return [status for (status,) in statuses]

    return run


def test_a_modal_job_lets_events_through_and_finishes(addon, run_modal, scene):
    statuses = run_modal(addon("workflows.avatars").generate(seed=1), [SimpleNamespace(type="G", value="PRESS")])
    assert (statuses[0], set(statuses[1:-1]), statuses[-1]) == ("RUNNING_MODAL", {"PASS_THROUGH"}, "FINISHED")
    assert cloud_of(bpy.context.active_object).name == "Avatar 1 splats"


def test_a_modal_job_is_cancelled_or_fails_without_a_trace(addon, run_modal, scene, tmp_path):
    _, cloud = person(1)
    before = set(bpy.data.objects)
    render = addon("workflows.outputs").render

    def cancel_button():
        ops.cancel()
        yield _TIMER

    for events in ([_TIMER, SimpleNamespace(type="ESC", value="PRESS")], cancel_button()):
        assert run_modal(render(str(tmp_path / "a.mp4")), events)[-1] == "CANCELLED"
    with pytest.raises(RuntimeError, match="nonsense"):
        run_modal(addon("workflows.avatars").edit(cloud, wear=["nonsense"]))
    assert (set(bpy.data.objects), scene.camera, len(bpy.data.cameras)) == (before, None, 0)
    assert run_modal(render(str(tmp_path / "a.png")))[-1] == "FINISHED"
    assert scene.camera.name == "Avatar Camera"


def test_the_file_browser_follows_the_chosen_format(addon):
    for kind in addon("operators.outputs").CLASSES[:2]:
        for before, after in (("//shot.v2.png", "//shot.v2.glb"), ("//renders/", "//renders/")):
            browser = SimpleNamespace(filepath=before, file_format="glb")
            assert kind.check(browser, bpy.context) == (before != after)
            assert browser.filepath == after


def _click(target, *others):
    select(target, *others)
    bpy.context.view_layer.update()


def _assert_independent(rig, twin):
    """Each has a whole family, and its points follow its own bones alone."""
    assert [child.type for child in twin.children] == [child.type for child in rig.children]
    before = attribute(cloud_of(rig))
    assert np.array_equal(attribute(cloud_of(twin)), before)
    twin.pose.bones["spine1"].rotation_quaternion = (0.9, 0.4, 0, 0)
    assert np.array_equal(attribute(cloud_of(rig)), before)
    assert np.abs(attribute(cloud_of(twin)) - before).max() > 0.2


def test_a_clicked_person_is_moved_duplicated_and_deleted_whole(scene):
    rig, cloud = person(1)
    family = {rig, *rig.children}
    _click(cloud)
    bpy.ops.transform.translate(value=(1, 2, 0))
    _click(cloud)
    bpy.ops.transform.rotate(value=1, orient_axis="Z")
    _click(cloud)
    bpy.ops.transform.resize(value=(2, 2, 2))
    assert np.allclose([*rig.location, abs(rig.rotation_euler.z), *rig.scale], (1, 2, 0, 1, 2, 2, 2), atol=1e-5)
    assert np.allclose(cloud.matrix_world, rig.matrix_world)
    _click(cloud)
    bpy.ops.object.duplicate()
    twin = bpy.context.active_object.parent
    _assert_independent(rig, twin)
    _click(cloud_of(twin))
    bpy.ops.object.delete()
    assert set(scene.objects) == family
    _click(cloud)
    cloud.select_set(False)  # a Shift-click
    bpy.context.view_layer.update()
    assert not bpy.context.selected_objects


def test_a_member_that_is_duplicated_alone_gets_its_own_family(scene):
    rig, cloud = person(1)
    family = [rig, *rig.children]
    for clicked, hidden in ((rig, []), (cloud, [rig]), (cloud, [each for each in family if each.type == "MESH"])):
        before = set(scene.objects)
        for member in family:
            member.hide_set(member in hidden)
        _click(clicked)
        bpy.ops.object.duplicate_move(TRANSFORM_OT_translate={"value": (1, 0, 0)})
        bpy.context.view_layer.update()
        (twin,) = (each for each in set(scene.objects) - before if each.type == "ARMATURE")
        assert len(scene.objects) == len(before) + len(family)
        assert np.allclose([twin.location, cloud_of(twin).matrix_world.translation], (1, 0, 0))
        twin.hide_set(False)
        _assert_independent(rig, twin)


def test_a_hidden_armature_follows_and_a_clicked_bone_deletes_the_person(scene):
    rig, cloud = person(1)
    rig.hide_set(True)
    _click(cloud)
    for _ in range(2):
        bpy.ops.transform.translate(value=(1, 0, 0))
        bpy.context.view_layer.update()
    assert all(np.allclose(each.matrix_world.translation, (2, 0, 0)) for each in (rig, *rig.children))
    rig.hide_set(False)
    _click(rig)
    bpy.ops.object.delete("EXEC_DEFAULT", True)  # with an undo step, as from the interface
    bpy.context.view_layer.update()
    assert not scene.objects


def test_a_clicked_person_is_parented_by_the_armature():
    rig, cloud = person(1)
    children = rig.children
    bpy.ops.object.empty_add(location=(3, 0, 0))
    cart = bpy.context.active_object
    _click(cart, cloud)
    bpy.ops.object.parent_set()
    assert (rig.parent, rig.children) == (cart, children)
    _click(cloud)
    bpy.ops.object.parent_clear()
    assert (rig.parent, rig.children) == (None, children)
    assert np.allclose(cloud.matrix_world, rig.matrix_world)


def test_the_points_and_the_proxy_can_be_edited():
    rig, cloud = person(1)
    _click(cloud)
    bpy.ops.object.editmode_toggle()
    assert (cloud.mode, rig.mode) == ("EDIT", "OBJECT")
    for mode in ("EDIT", "SCULPT", "OBJECT"):
        ops.edit_part(part="PROXY", mode=mode)
        proxy = bpy.context.active_object
        assert (proxy.type, proxy.parent, proxy.mode) == ("MESH", rig, mode)
    for mode in ("EDIT", "OBJECT"):  # the button toggles
        ops.edit_part(part="POINTS", mode="EDIT")
        assert cloud.mode == mode


_SCRIPTED = """
generate(seed, truncation, blend_seed, blend, variation_seed, variation, replace, lock) wear(item)
wear_asset(filepath, slot) take_off(slot) recolor(slot, color, pattern, accent) reshape(slider, value)
isolate(layer, shell) redress(region, mode) pose(preset) pose_hands(preset, side) mirror_pose(source) ik(enable)
animate(motion, in_place) import_motion(filepath, fps, up) retarget(source) promote(number) add_camera() turntable()
crowd(count, placement, spacing, crowd_seed, templates, walk, idle) render(filepath, animation, credits)
export_splats(filepath, animation, selected, credits) export_avatar(filepath) import_avatar(filepath) set_up()
remove_backend() import_checkpoint(filepath)
"""


def test_operators_keep_the_parameters_that_scripts_were_promised():
    for name, parameters in re.findall(r"(\w+)\((.*?)\)", _SCRIPTED):
        assert set(re.findall(r"\w+", parameters)) <= set(getattr(ops, name).get_rna_type().properties.keys()), name
