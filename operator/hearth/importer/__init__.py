"""Plain manifests in, a Stack out. Pure: nothing here reads a file or asks a cluster."""
