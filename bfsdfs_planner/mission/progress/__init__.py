"""A coverage job on disk, so that it outlasts a crash, a reboot or a shut door."""
