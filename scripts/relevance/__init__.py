"""The parts and data of benchmark_relevance.py."""
