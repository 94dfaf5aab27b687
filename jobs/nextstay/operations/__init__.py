"""What an operator does to a warehouse: run a night, update, tune, roll back, forget, and ask its status."""
