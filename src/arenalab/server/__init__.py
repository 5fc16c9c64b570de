"""The MCP server, over stdio or HTTP, and the dashboard. They pass calls on to `api` and decide nothing themselves."""
