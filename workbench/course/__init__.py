"""The lessons' exercises, and the checks that answer a learner without giving the solution away."""
