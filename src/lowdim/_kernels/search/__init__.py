"""Nearest rows and nearest centres, for the search and for quantization."""
