"""Files that appear whole, content hashes, the cache and result tables."""
