"""Everything the add-on can ask for.

A call is a plain function, whose annotations the server checks. One that yields reports its progress, from 0 to 1.
"""

from collections.abc import Callable
from typing import Any

from shellsplat.server import avatars, clothes, crowds, models, motions, people, scenes, status

CALLS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        status.hello, status.catalog,
        avatars.generate, avatars.edit, avatars.redress, avatars.open_avatar, avatars.save_avatar, avatars.thumbnail,
        people.import_person, people.reassign, people.refit_joints, people.place_prop,
        clothes.library, clothes.make_garment, clothes.keep_in_library, clothes.remove_from_library,
        clothes.print_image, clothes.project_image, clothes.remove_prints,
        motions.pose, motions.motion, motions.save_bone_map,
        scenes.passes, scenes.write_scene, scenes.encode,
        scenes.write_frame, scenes.check_output, scenes.publish,
        models.import_checkpoint,
        crowds.crowd, crowds.promote,
    )
}  # fmt: skip
