"""Turns a problem into the facts that the rules in ``solve/rules`` work on."""
