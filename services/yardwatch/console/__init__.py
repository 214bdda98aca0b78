"""The web page for operators, over a run or the services."""
