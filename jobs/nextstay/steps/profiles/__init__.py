"""The step that gathers each member's history."""
