"""The marketers' web console: pages over the functions that the commands use."""
