"""Applying saved models to segments."""
