"""The observers that follow a person from one pseudonym to the next."""
