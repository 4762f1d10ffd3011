"""Covering the floor, and measuring how much of it a path covers."""
