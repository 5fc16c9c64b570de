"""Sets AI clients up to reach this home, and checks that they can."""
