"""Judging which frames with a face should not be trusted."""
