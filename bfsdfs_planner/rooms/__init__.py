"""Rooms: finding them on a map, the file that names them, and covering them one by one."""
