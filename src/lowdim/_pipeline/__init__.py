"""The shared options, applied around the step that is a method's own."""
