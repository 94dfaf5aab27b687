"""Models that learn one booking at a time (part III of the thesis). Arrays in, arrays out."""
