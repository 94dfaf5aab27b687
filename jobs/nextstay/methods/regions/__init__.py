"""The grid of regions over the globe, with their ids, outlines and names."""
