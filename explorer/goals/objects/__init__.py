"""Goals over the objects and background colours of the object model."""
