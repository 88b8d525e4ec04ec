"""The use cases, by subject. Each is one function and its registration."""
