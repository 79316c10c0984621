"""The provider ladder."""
