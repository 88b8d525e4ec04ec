"""The long-lived process: lifecycle, socket server and background work."""
