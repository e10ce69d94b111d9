"""What JavaScript and TypeScript need beyond their data: reading and writing imports, and moving definitions."""
