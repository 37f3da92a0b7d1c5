"""Turning recordings into tracks, and reusing the tracks that are up to date."""
