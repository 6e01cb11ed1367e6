"""The compact core: the block core's commands, in the least logic."""
