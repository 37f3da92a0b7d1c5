"""The fused method: a linear model on texture and geometry, fitted to the frames that tell."""
