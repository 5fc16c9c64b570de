"""The command line: parses commands, and prints results for people."""
