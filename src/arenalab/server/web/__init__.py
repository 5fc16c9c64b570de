"""The dashboard: one page that calls the AI's own operations. The server's guard decides who may reach it."""

from arenalab.server.web.routes import dashboard_routes

__all__ = ["dashboard_routes"]
