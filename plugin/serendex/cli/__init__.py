"""The `serendex` command. Each module defines commands and imports what they need only when they run."""
