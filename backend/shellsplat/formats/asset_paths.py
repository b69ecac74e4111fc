"""Finds the files that a MakeHuman asset names, without letting it bake the user's other pictures into an avatar."""

from pathlib import Path, PureWindowsPath

_ASSET_SUFFIXES = (".mhclo", ".mhmat")
_SHARED_FOLDERS = ("materials", "textures")


def find_file(name: str, namer: Path, asset: Path) -> Path | None:
    """`namer` is the file that names it: the asset itself, or its material.

    Authors leave their own folders and letter case in. So where a path leads nowhere, only the name at its end counts.
    """
    written = PureWindowsPath(name)
    folder = namer.resolve().parent
    candidates = [] if written.anchor else [_followed(folder, written.parts)]
    candidates += [_followed(each, (written.name,)) for each in (folder, *_children(folder))]
    found = (each.resolve() for each in candidates if each and each.is_file())
    return next((each for each in found if _may_use(each, folder, asset.resolve().parent)), None)


def needed_file(name: str, namer: Path, asset: Path) -> Path:
    if found := find_file(name, namer, asset):
        return found
    raise ValueError(
        f"it needs {name}, which is not in its folder, nor in a folder of materials or textures beside that"
    )


def _children(folder: Path) -> list[Path]:
    return sorted(folder.glob("*"))


def _followed(folder: Path, parts: tuple[str, ...]) -> Path | None:
    """Whatever the letter case, though an exact match comes first."""
    if not parts:
        return folder
    if parts[0] == "..":
        return _followed(folder.parent, parts[1:])
    matches = [child for child in _children(folder) if child.name.lower() == parts[0].lower()]
    return _followed(min(matches, key=lambda child: child.name != parts[0]), parts[1:]) if matches else None


def _may_use(file: Path, folder: Path, home: Path) -> bool:
    """Beyond the namer's `folder` and the asset's `home`, only what belongs to MakeHuman in the folders beside it."""
    if file.is_relative_to(folder) or file.is_relative_to(home):
        return True
    if not file.is_relative_to(home.parent):
        return False
    neighbor = home.parent / file.relative_to(home.parent).parts[0]
    is_asset = any(each.suffix.lower() in _ASSET_SUFFIXES for each in (file, *_children(neighbor)))
    return is_asset or neighbor.name.lower() in _SHARED_FOLDERS
