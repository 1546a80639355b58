"""The ways to train: as published, and ours at two lengths."""

from scanworthy.mri.training.recipes.default import DefaultRecipe, LongRecipe
from scanworthy.mri.training.recipes.paper import PaperRecipe
from scanworthy.mri.training.recipes.recipe import Recipe

RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in (DefaultRecipe(), LongRecipe(), PaperRecipe())}
