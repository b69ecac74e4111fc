"""Arrays, rotations, Gaussians, errors, files and support for compiled kernels."""
