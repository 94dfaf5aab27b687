"""Between nights: folding new bookings into the live run, as overlays on its tables."""
