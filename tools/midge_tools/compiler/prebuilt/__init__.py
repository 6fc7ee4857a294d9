"""What the compiler gains from knowing a vehicle's objects, which are made on the host and only restored on a board."""
