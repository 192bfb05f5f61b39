"""The base classes of plug-ins, and the records that they are shown."""
