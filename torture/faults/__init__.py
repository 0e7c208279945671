"""What is done to a deployment."""
