"""Where a name occurs in a file, with its role and scope."""
