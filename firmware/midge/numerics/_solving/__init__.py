"""What `roots` and `optimize` share."""
