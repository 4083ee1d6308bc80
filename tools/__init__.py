"""Makes what the package ships: the demo clips and the trained weights."""
