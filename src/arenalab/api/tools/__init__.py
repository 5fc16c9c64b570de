"""One module for each feature, with its arguments, its result models and its handlers.

Every module here loads with `import arenalab`. A handler therefore imports what is slow to load (the judge's modules
that use numba, matplotlib, the file readers) inside its own body.
"""
