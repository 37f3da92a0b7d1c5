"""Choosing and condensing what an evaluation's report shows."""
