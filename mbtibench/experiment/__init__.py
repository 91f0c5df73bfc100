"""Jobs, sweeps of jobs, the studies, and the verbs that work on files and runs."""
