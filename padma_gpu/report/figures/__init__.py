"""Plots that are drawn with matplotlib. Nothing here touches pyplot."""
