"""The second floor: all that a caller hands over, read and checked."""
