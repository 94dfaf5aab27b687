"""The steps that tell analysts what is changing."""
