"""What is kept about people, and how they get it, have it erased, or are forgotten in time."""
