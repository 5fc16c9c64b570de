"""The judge: it counts attempts, chooses a variant on training bars, applies the gates and gives the verdict."""
