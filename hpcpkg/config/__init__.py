"""Configuration: layers of YAML, read into typed values."""
