"""What a stage must get right on a GPU before it is trusted there. `backend.verdicts` runs this as a program."""
