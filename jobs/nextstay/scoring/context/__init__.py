"""Loading what models know besides the members: reviews, visits and events."""
