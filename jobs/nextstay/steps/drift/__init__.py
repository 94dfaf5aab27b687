"""The step that tells analysts what is changing."""
