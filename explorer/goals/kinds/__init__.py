"""One file per kind of relation, with its distance in each representation of a state."""
