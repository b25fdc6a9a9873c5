"""From the files that graphs come in to a `Graph`."""
