"""The query side: `boost`, `search`, `discover` and `similar`."""
