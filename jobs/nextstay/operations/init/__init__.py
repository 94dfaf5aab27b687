"""`nextstay init`: drafting the input settings from a folder of the user's own files."""
