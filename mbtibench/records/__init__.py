"""What a job leaves behind: its record, the identity of that record, and the folders that hold them."""
