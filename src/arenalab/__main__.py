"""`python -m arenalab`, which is what a client's config starts."""

from arenalab.cli.main import main

if __name__ == "__main__":
    main()
