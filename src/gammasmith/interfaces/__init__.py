"""The ways in: thin layers over `gammasmith.api`."""
