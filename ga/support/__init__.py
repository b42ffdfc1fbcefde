"""The plumbing that `ga` and `lcs` share: compiling, random numbers, files, checks, workers and terminal."""
