"""The steps that compare a night with the recent ones."""
