"""What the learner knows, how it is saved, and how users and new models change it."""
