"""From a policy's decisions to orders that can be carried out."""
