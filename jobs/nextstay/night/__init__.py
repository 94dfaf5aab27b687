"""The night: its steps, and the machinery that runs them."""
