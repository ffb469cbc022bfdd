"""Files that are not text. Each reader has `recognises(data)` and `read(data, file)`."""
