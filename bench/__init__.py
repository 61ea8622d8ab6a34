"""The benchmark. Run it with scripts/bench."""
