"""Turns a problem into the facts that the rules in ``solver/rules`` work on."""
