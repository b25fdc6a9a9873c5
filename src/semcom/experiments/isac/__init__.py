"""`semcom reproduce isac`."""
