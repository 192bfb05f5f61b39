"""What is worked out from the runs: means, intervals, tests and remarks."""
