"""Writes the orders of a general-tier rule in Pine. Start at `orders.GeneralOrderWriter`."""
