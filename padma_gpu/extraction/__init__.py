"""Recordings to tracks."""
