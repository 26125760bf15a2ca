"""The ways in which a fitted map places new rows, and maps back."""
