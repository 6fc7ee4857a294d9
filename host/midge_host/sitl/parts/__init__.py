"""Models of parts, written from their datasheets and not from their drivers."""
