"""The dashboard: one page that calls the same tools as the AI. `server.auth` decides who may reach it."""

from arenalab.server.web.routes import dashboard_routes

__all__ = ["dashboard_routes"]
