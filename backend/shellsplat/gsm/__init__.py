"""The method of Gaussian Shell Maps: network, checkpoints, datasets, training, metrics and fitting."""
