"""Asking a language model: consent, budget, and the run itself."""
