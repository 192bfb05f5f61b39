"""What each option would cost, and the searches for the best."""
