"""The region grid, the regions that visitors checked in to, and each member's destinations."""
