"""The first floor: threads, files, records and numerics. It knows nothing of maps."""
