"""Files that appear whole, content hashes, manifests and the cache."""
