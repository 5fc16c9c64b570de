"""Sets up AI clients to use this home (`connect`), and checks that they can (`doctor`)."""
