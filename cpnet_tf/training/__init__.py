"""Recipes, the trainer, checkpoints and distribution."""
