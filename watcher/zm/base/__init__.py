"""What every layer needs: paths, files, text, errors and settings."""
