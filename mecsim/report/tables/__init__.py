"""Results as tables, for the terminal and for papers."""
