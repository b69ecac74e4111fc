"""The tasks that run inside Blender. Arguments: a task, and a folder that receives result.json."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from benchmarks.timing import SEEDS, median_seconds

ops: Any = bpy.ops
context: Any = bpy.context


def cycles(folder: Path) -> dict[str, Any]:
    seconds: list[list[float]] = []
    for seed, views in zip(SEEDS, np.load(folder / "views.npy")):
        ops.wm.read_factory_settings(use_empty=True)
        ops.wm.ply_import(filepath=str(folder / f"{seed}.ply"), forward_axis="Z", up_axis="NEGATIVE_Y")
        assert context.active_object.data.type == "GAUSSIAN_SPLAT"
        ops.object.camera_add()
        scene, render, row = context.scene, context.scene.render, list[float]()
        scene.camera, render.engine, render.film_transparent = context.active_object, "CYCLES", True
        scene.cycles.samples, scene.cycles.use_denoising, scene.camera.data.sensor_fit = 16, False, "VERTICAL"
        for *view, focal, width, height in views:
            render.resolution_x, render.resolution_y = int(width), int(height)
            scene.camera.data.lens = scene.camera.data.sensor_height * focal / height
            scene.camera.matrix_world = Matrix((np.linalg.inv(np.reshape(view, (4, 4))) * (1, -1, -1, 1)).tolist())
            if not seconds and not row:
                ops.render.render()  # the first render also loads Cycles
            row.append(_once(ops.render.render))
        seconds.append(row)
    return {"seconds": seconds}


def _install(folder: Path) -> None:
    archive = str(next(folder.glob("*.zip")))
    ops.wm.read_homefile(use_empty=True)
    ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)


def _once(work: Any) -> float:
    start = time.perf_counter()
    work()
    context.view_layer.update()
    return time.perf_counter() - start


def _pose_update(rig: Any) -> float:
    random = np.random.default_rng(0)

    def update(_: int) -> None:
        for bone in rig.pose.bones:
            bone.rotation_quaternion = 1, *random.normal(0, 0.15, 3)
        context.view_layer.update()

    return median_seconds(update, 40, time.process_time)


def _as_vertex_mesh(cloud: Any) -> None:
    """The baseline: three vertices for each Gaussian under an Armature modifier, turned back into oriented points."""
    nodes, clouds = (sys.modules[f"bl_ext.user_default.shellsplat.scene.{name}"] for name in ("nodes", "clouds"))
    points, mesh = clouds.read(cloud.data, "position"), bpy.data.meshes.new("Vertices")
    count, names = len(points), json.loads(cloud.data["shellsplat_avatar"])["joints"]
    mesh.vertices.add(3 * count)
    clouds.write(mesh, "position", "FLOAT_VECTOR", np.vstack([points + step for step in 0.01 * np.eye(3, k=-1)]))
    holder: Any = bpy.data.objects.new("Vertices", mesh)
    groups = [holder.vertex_groups.new(name=name) for name in names]
    for k in range(4):
        joints, weights = clouds.read(cloud.data, f"joint{k}"), np.ceil(clouds.read(cloud.data, f"weight{k}") * 50)
        for joint, weight in np.unique(np.column_stack([joints, weights])[weights > 0], axis=0):
            rows = np.flatnonzero((joints == joint) & (weights == weight))
            groups[int(joint)].add((rows + count * np.arange(3)[:, None]).ravel().tolist(), weight / 50, "ADD")

    def build(g: Any) -> Any:
        index = g("GeometryNodeInputIndex")
        a, b, c = (
            g.sample(g.geometry, "FLOAT_VECTOR", g("GeometryNodeInputPosition"), g.integer("ADD", index, k * count))
            for k in range(3)
        )
        turn = g("FunctionNodeAxesToRotation", g.vector("SUBTRACT", b, a), g.vector("SUBTRACT", c, a))
        return g.store(g("GeometryNodePoints", count, a), "rotation", "QUATERNION", turn)

    holder.modifiers.new("Armature", "ARMATURE").object = cloud.parent
    holder.modifiers.new("Points", "NODES").node_group = nodes.group("Baseline", build)
    context.scene.collection.objects.link(holder)
    bpy.data.objects.remove(cloud)


def addon(folder: Path) -> dict[str, Any]:
    _install(folder)
    ours, scene = ops.shellsplat, context.scene
    found: dict[str, Any] = {"First Generate, backend not started": _once(lambda: ours.generate(seed=SEEDS[0]))}
    rig = context.active_object
    updates = [_pose_update(rig)]
    _as_vertex_mesh(next(child for child in rig.children if child.type == "POINTCLOUD"))
    found["Pose update, CPU time; Armature modifier"] = [*updates, _pose_update(rig)]
    bpy.data.batch_remove(list(scene.objects))

    def each(work: Any, runs: int = 3) -> float:
        return float(np.median([_once(lambda run=run: work(run)) for run in range(runs)]))

    def outputs(label: str) -> None:
        ours.add_camera()
        scene.render.engine = "SHELLSPLAT"
        found[f"F12 at 1920x1080, {label}"] = each(lambda _: ops.render.render())
        for suffix in ("ply", "spz", "glb"):
            path = str(folder / f"a.{suffix}")
            found[f"Export {suffix}, {label}"] = each(lambda _, path=path: ours.export_splats(filepath=path), 2)

    ours.generate(seed=SEEDS[1])
    found["Generate in place of an avatar"] = each(lambda run: ours.generate(seed=SEEDS[2] + run, replace=True), 7)
    found["Reshape"] = each(lambda run: ours.reshape(slider="weight", value=run / 4))
    outputs("1 avatar")
    for name in ("usual", "long"):
        found[f"Import motion, {name}"] = each(
            lambda _, name=name: ours.import_motion(filepath=str(folder / f"{name}.bvh")), 2
        )
    first = context.active_object
    found["Generate"] = each(lambda run: ours.generate(seed=SEEDS[2] + 10 + run), 9)
    first.select_set(True)
    found["Redress"] = each(lambda run: ours.redress(region=("upper", "lower", "hair")[run % 3]), 6)
    ops.object.select_all(action="SELECT")
    found["Redress 9 from 1"] = _once(lambda: ours.redress(region="upper", mode="GIVE"))
    outputs("10 avatars")
    return found


def crowd(folder: Path) -> dict[str, Any]:
    _install(folder)
    found = {
        "Blender: 1,000 from 16 new templates, backend not started": _once(lambda: ops.shellsplat.crowd(count=1000))
    }
    found["Blender: frame change"] = median_seconds(context.scene.frame_set)
    ops.shellsplat.add_camera()
    context.scene.render.engine = "SHELLSPLAT"
    return found | {"Blender: F12 at 1920x1080": median_seconds(lambda _: ops.render.render(), 2)}


if __name__ == "__main__":
    result = {"cycles": cycles, "addon": addon, "crowd": crowd}[sys.argv[1]](Path(sys.argv[2]))
    Path(sys.argv[2], "result.json").write_text(json.dumps(result), "utf-8")
