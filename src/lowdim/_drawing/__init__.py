"""What the plots and the page share: colours, and which of many rows to draw."""
