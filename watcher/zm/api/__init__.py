"""Every use case, once. The command, the hooks, MCP, the viewer and the team server only translate to it."""
