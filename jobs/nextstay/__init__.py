"""Hotel and event recommendations for a hotel group's emails."""
