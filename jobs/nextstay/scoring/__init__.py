"""The one scorer, and the step that calls it for every member."""
