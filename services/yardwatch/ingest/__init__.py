"""Cameras and recordings to frames."""
