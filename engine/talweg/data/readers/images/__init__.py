"""Reading a folder of pictures."""
