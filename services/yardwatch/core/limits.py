"""The limits on input that several doors share. docs/limits.md states them all."""

MAX_SIDE_PX = 8192
MAX_BOXES = 5000  # On one frame.
MAX_CORNERS = 1000
REQUESTS_PER_S = 1000
