"""The models that follow scikit-learn's conventions."""
