"""The MCP tools and instructions."""
