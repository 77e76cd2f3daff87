"""What benchmarks/engine.py races: the networks, the other engines, and the core's peak."""
