"""The app's state, its background work and its pace."""
