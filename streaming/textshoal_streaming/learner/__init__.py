"""The online learner: a pure function from a state and a batch to the next state."""
