"""Goals over the states of the object model, one module per kind, and the belief over them."""
