"""Projects, redaction, embeddings, and remembering and recalling."""
