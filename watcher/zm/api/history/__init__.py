"""What the operations on captured sessions share."""
