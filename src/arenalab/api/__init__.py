"""Every tool, defined once and used by each interface: MCP, the command line, the dashboard and Python."""
