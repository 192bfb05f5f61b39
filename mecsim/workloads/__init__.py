"""The import paths that release 0.1 gave the built-in workloads."""
