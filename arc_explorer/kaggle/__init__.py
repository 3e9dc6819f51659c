"""The Kaggle competition: notebook generation, the run inside it, and a local rehearsal."""
