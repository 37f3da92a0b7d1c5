"""K-means: many problems at once, on either device, with the same result for the same seed."""
