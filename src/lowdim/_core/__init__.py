"""What every layer stands on: input, results, threads, progress and storage."""
