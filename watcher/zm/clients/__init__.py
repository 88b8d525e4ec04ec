"""One module per client, and the table of them."""
