"""The model test: seeded scenarios in the lab, held against what their tasks really did. See docs/testing.md."""
