"""Turning the models' scores into lists: candidates, features, the ranker and the thesis's routing. Arrays only."""
