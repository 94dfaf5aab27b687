"""The step that prepares the website's suggestions."""
