"""The nodes. They convert messages; the logic is in plain classes below `ros`."""
