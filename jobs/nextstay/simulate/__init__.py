"""A made-up hotel group, written as an input folder. It shows that things work and how fast, never how well."""
