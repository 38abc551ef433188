"""The suites that Gammasmith ships, and the simulated data that they use."""
