"""Moved."""

from lowdim._landmarks.sampling import training_size as training_size
