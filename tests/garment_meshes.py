"""Hand-made garments, as OBJ files."""

import numpy as np


def write_obj(path, vertices, faces):
    lines = [f"v {x} {z} {-y}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    path.write_text("\n".join(lines))
    return path


def lathed(rings, degrees=(0, 360)):
    """Vertices and faces. Each ring is a height, a half width and a half depth; degrees run from the front."""
    angles = np.radians(np.linspace(*degrees, 25))
    vertices = [(x * np.sin(angle), -0.02 - y * np.cos(angle), z) for z, x, y in rings for angle in angles]
    grid = np.arange(len(vertices)).reshape(len(rings), -1)
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4)
    return np.array(vertices), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
