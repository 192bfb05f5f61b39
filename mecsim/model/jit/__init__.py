"""What compiled loops are built with."""
