"""Variables, and the groups that give them resources."""
