"""What a mission can be asked to do. A task only plans; the executor drives."""
