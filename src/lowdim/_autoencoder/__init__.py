"""The autoassociative network."""
