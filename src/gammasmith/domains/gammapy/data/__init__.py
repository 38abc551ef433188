"""What a data folder holds, and where to get one."""
