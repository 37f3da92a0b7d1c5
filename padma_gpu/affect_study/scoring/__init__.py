"""From held-out predictions to figures, baselines, doubts and tables."""
