"""Rewrite rules over pixel patches, which predict keys and clicks with no grid or objects."""
