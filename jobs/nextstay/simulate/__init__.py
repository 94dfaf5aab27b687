"""A made-up hotel group, written as an input folder. It tests function and speed, and says nothing of accuracy."""
