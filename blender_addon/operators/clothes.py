"""The artist's own clothes: garments from meshes, the library, and prints."""

import math

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ..backend import catalog
from ..errors import Failure
from ..jobs import Steps
from ..scene import avatars, current, modes, originals, projectors
from ..settings import PrintOptions
from ..workflows import clothes as workflows
from .base import DialogOperator, FileOperator, JobOperator, Status, selected_avatars

_IMAGES = "*.png;*.jpg;*.jpeg;*.webp"


class _Naming(DialogOperator):
    slot: StringProperty(name="Slot", default="top", options={"HIDDEN"})
    name: StringProperty(name="Name", description="In your library", options={"SKIP_SAVE"})
    replace: BoolProperty(name="Replace", description="Overwrite an item of that name", options={"SKIP_SAVE"})


class SHELLSPLAT_OT_make_garment(_Naming):
    """Bake the selected meshes, as they lie around the selected avatar, into a garment that fits everyone"""

    bl_idname = "shellsplat.make_garment"
    bl_label = "Make Garment"
    activity = "Baking the garment"

    def invoke(self, context: Context, event: Event) -> Status:
        if not (avatars.active() or avatars.selected()) or not (parts := originals.among(modes.selected())):
            return self.execute(context)  # which says what is missing
        self.name = self.name or parts[0].name
        return super().invoke(context, event)

    def steps(self, context: Context) -> Steps[None]:
        return workflows.make_garment(selected_avatars()[0], modes.selected(), self.slot, self.name, self.replace)


class SHELLSPLAT_OT_keep_in_library(_Naming):
    """Keep this in your library, for any avatar in any file to wear"""

    bl_idname = "shellsplat.keep_in_library"
    bl_label = "Keep in Library"
    bl_options = set()
    activity = "Saving"
    needs_avatar = True

    def invoke(self, context: Context, event: Event) -> Status:
        self.name = self.name or self._usual_name()
        return super().invoke(context, event)

    def steps(self, context: Context) -> Steps[None]:
        return workflows.keep_in_library(avatars.required(), self.slot, self.name or self._usual_name(), self.replace)

    def _usual_name(self) -> str:
        cloud = avatars.required()
        return f"{(cloud.parent or cloud).name} {self.slot}"


class SHELLSPLAT_OT_remove_from_library(JobOperator):
    """Delete this from your library, for good. Avatars that wear it keep it"""

    bl_idname = "shellsplat.remove_from_library"
    bl_label = "Remove from Library"
    bl_options = set()
    activity = "Removing"
    name: StringProperty(name="Name")

    def invoke(self, context: Context, event: Event) -> Status:
        return current.window_manager().invoke_confirm(self, event, message=f"{self.name} will be gone for good")

    def steps(self, context: Context) -> Steps[None]:
        return workflows.remove_from_library(self.name)


class SHELLSPLAT_OT_refresh_library(JobOperator):
    """Look for items that were added outside this Blender"""

    bl_idname = "shellsplat.refresh_library"
    bl_label = "Refresh"
    bl_options = set()
    activity = "Reading the library"

    def steps(self, context: Context) -> Steps[None]:
        return catalog.fetch_library()


class SHELLSPLAT_OT_print_image(FileOperator, PrintOptions):
    """Choose an image, and print it on this garment"""

    bl_idname = "shellsplat.print_image"
    bl_label = "Print Image"
    activity = "Printing"
    needs_avatar = True
    filter_glob: StringProperty(default=_IMAGES, options={"HIDDEN"})
    slot: StringProperty(name="Slot", default="top", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[object]:
        placing = {"side": self.side, "width": self.width, "offset": self.offset[:]}
        rotation = math.degrees(self.rotation)
        return workflows.print_image(avatars.required(), self.slot, self.path, rotation=rotation, **placing)


class SHELLSPLAT_OT_add_print_empty(FileOperator):
    """Add an image Empty before the avatar's chest, to move, turn and scale into place"""

    bl_idname = "shellsplat.add_print_empty"
    bl_label = "Add Image Empty"
    activity = "Loading"
    needs_avatar = True
    filter_glob: StringProperty(default=_IMAGES, options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[None]:
        projectors.add(avatars.required(), self.path)
        yield 1


class SHELLSPLAT_OT_project_image(JobOperator):
    """Print what the selected image Empty shows on this garment, straight along the way that it looks"""

    bl_idname = "shellsplat.project_image"
    bl_label = "Project Image Empty"
    activity = "Printing"
    slot: StringProperty(name="Slot", default="top")

    def steps(self, context: Context) -> Steps[None]:
        if len(empties := projectors.selected()) != 1 or (cloud := projectors.target()) is None:
            raise Failure("Select one image Empty as well as the avatar")
        return workflows.project_image(cloud, self.slot, empties[0])


class SHELLSPLAT_OT_remove_prints(JobOperator):
    """Take prints off the active avatar's clothes"""

    bl_idname = "shellsplat.remove_prints"
    bl_label = "Remove Prints"
    activity = "Removing prints"
    needs_avatar = True
    slot: StringProperty(name="Slot", description="Leave empty for all", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[object]:
        return workflows.remove_prints(avatars.required(), self.slot or None)


CLASSES = (
    SHELLSPLAT_OT_make_garment,
    SHELLSPLAT_OT_keep_in_library,
    SHELLSPLAT_OT_remove_from_library,
    SHELLSPLAT_OT_refresh_library,
    SHELLSPLAT_OT_print_image,
    SHELLSPLAT_OT_add_print_empty,
    SHELLSPLAT_OT_project_image,
    SHELLSPLAT_OT_remove_prints,
)
