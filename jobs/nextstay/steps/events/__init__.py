"""The step that finds the major events and links stays to them."""
