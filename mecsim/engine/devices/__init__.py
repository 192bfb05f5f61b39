"""What the devices do with their tasks."""
