"""Runs a plan, and tells what happens as events."""
