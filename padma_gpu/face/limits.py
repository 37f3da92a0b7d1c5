"""How near two faces' signatures must be. Reading tracks needs these, and no network."""

LIMIT = 1.5
"""The distance within which two sets of signatures are one person."""
LIKELY, PERHAPS = 1.3, 1.7
"""Unlikeness is in units of that limit. Up to the first, a glimpse is the person's if its place
says so too. Up to the second, the user is told that a face may be theirs."""
