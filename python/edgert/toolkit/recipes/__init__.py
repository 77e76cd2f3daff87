"""Finding a recipe, and saying why one is wrong."""
