"""What people are doing, from their paths on the floor alone. Start at `classifier.py`."""
