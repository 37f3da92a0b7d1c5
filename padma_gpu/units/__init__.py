"""Detectors of action units. They take tensors and give tensors, and know nothing of files."""
