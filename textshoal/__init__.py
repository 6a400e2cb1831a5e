"""Online text clustering from Kafka into Delta tables."""
