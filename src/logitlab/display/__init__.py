"""Safe token text, number formats and reports, shared by the app and the commands."""
