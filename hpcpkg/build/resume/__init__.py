"""Lets an unfinished build continue from its last completed phase."""
