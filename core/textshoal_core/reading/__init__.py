"""Files, tables and Kafka values as documents."""
