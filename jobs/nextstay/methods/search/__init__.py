"""Search-aware recommendation: the search paper's models, and the hybrid that combines them."""
