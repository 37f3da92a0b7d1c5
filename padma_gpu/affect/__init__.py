"""The ways of learning affect. They take tensors and give tensors, and know nothing of files."""
