"""Frames to people, each with what is on their head."""
