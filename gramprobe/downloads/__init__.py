"""Public data sets, and the folder that holds them."""
