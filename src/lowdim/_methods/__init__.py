"""The fourth floor: one folder for each family of methods."""
