"""Software bills of materials, as SPDX or CycloneDX JSON."""
