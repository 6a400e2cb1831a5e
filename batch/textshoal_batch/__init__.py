"""Jobs that end: train, tune, assign, evaluate and retrain."""
