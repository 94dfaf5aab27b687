"""Topics of reviews and hotel descriptions (thesis, section 4.3)."""
