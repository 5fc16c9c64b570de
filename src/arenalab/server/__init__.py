"""MCP and the command line: translation, no decisions."""
