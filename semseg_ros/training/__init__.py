"""From a recipe and a dataset folder to a model."""
