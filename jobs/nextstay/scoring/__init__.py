"""Loading a run's tables as the arrays that models read, and scoring members with its stored models."""
