"""Learning with a language model: what it is sent, and what is made of its answers."""
