"""The scripted version of each family of the macro's options."""
