"""All that knows of chunks and clusters: tiles, halos, global ranks, scratch space and clients."""
