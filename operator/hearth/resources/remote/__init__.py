"""Resource types that another program, the provider, carries out."""
