"""Methods that stand prototypes in for the rows."""
