"""Pure logic and types that the services share. No files, clocks or codecs."""
