"""The local web page. It renders what the daemon tells it, and holds nothing itself."""
