"""Training and scoring the trajectory classifier, with scikit-learn."""
