"""The plug-in for full games of any race."""
