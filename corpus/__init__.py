"""What `benchmarks` and `tools` share: reading corpora, mixing them, and scoring speech."""
