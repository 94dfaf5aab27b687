"""Suggesting hotels while a member searches on a website."""
