"""A transition model of local rewrite rules over tiles."""
