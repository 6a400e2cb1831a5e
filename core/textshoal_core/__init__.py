"""What training and streaming share: reading, features, clustering, the store and Spark."""
