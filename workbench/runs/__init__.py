"""The store, the runner, results files, and the experiment of asking questions."""
