"""Transition models, one package each."""
