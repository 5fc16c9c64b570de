"""What the dashboard needs beyond the tools: lists for its pages, a check while typing, and charts by range."""
