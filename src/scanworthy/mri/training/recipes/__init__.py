"""The two ways to train the segmenter: as published, and ours."""

from scanworthy.mri.training.recipes.default import DefaultRecipe
from scanworthy.mri.training.recipes.paper import PaperRecipe
from scanworthy.mri.training.recipes.recipe import Recipe

RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in (DefaultRecipe(), PaperRecipe())}
