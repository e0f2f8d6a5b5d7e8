"""A small Russian grammar that stands in when no data is given."""
