"""All that differs between operating systems: exchanging files, locks, sockets, processes, watching and flushing."""
