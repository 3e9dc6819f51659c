"""Goals over the sprites and background tiles of the tile model."""
