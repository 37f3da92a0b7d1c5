"""Video files and images as upright frames with true times, and crops of those frames."""
