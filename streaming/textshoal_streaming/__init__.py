"""The service: Kafka, the micro-batch and the online learner."""
