"""A user's own phrases, such as contacts, given at request time."""
