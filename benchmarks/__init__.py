"""Benchmark scripts, run from the checkout's root: ``uv run -m benchmarks.speed --help``."""
