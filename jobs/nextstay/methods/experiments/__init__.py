"""Randomised sends: what they earned, what they could detect, and whom they move."""
