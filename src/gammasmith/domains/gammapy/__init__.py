"""Gammapy analyses."""
