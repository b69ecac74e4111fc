"""Making a model: body, scaffolds, bake, training and evaluation."""
