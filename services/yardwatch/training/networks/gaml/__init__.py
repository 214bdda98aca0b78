"""The modules of "GAML-YOLO: A Precise Detection Algorithm for Extracting Key Features"."""
