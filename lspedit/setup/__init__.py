"""Installs lspedit's MCP server, hooks and skill into the agent clients' settings, and takes them out again."""
