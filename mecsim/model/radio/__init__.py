"""The laws of the link: its rate, its fading and its mean gain."""
