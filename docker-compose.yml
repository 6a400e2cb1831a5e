# docker compose up                                  Kafka, training, a producer and the stream
# TEXTSHOAL_TOKEN=... docker compose --profile page up   also the live page, at 127.0.0.1:8080
# docker compose run --rm integration-test           the stream's tests, against this Kafka

x-service: &service
  build: { context: ., target: service }
  init: true
  volumes: ["cache:/cache", "store:/store"]

x-environment: &environment
  TEXTSHOAL_STORE: /store
  TEXTSHOAL_TOPIC: tickets
  TEXTSHOAL_BOOTSTRAP_SERVERS: kafka:9092

# The first start downloads jars and a model.
x-patience: &patience
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 10m

services:
  kafka:
    <<: *service
    command: [textshoal, broker]
    environment:
      TEXTSHOAL_LISTEN: kafka
      TEXTSHOAL_PORT: "9092"
      TEXTSHOAL_DATA: /kafka
    volumes: ["cache:/cache", "kafka:/kafka"]
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - >-
          from os import environ as e; from socket import create_connection;
          create_connection((e["TEXTSHOAL_LISTEN"], e["TEXTSHOAL_PORT"]))

  train:
    <<: *service
    # Only an empty store is trained, so that a second `up` keeps what was learned.
    command: [sh, -c, "textshoal models || textshoal train textshoal/sample/train.jsonl"]
    environment: *environment

  producer:
    <<: *service
    command: [textshoal, produce, textshoal/sample/stream.jsonl, --rate, "50"]
    environment: *environment
    depends_on:
      kafka: { condition: service_healthy }

  stream:
    <<: *service
    command: [textshoal, stream]
    environment:
      <<: *environment
      TEXTSHOAL_METRICS_PORT: "9100"
    depends_on:
      train: { condition: service_completed_successfully }
      producer: { condition: service_completed_successfully }
    restart: on-failure
    stop_grace_period: 2m
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - >-
          from os import environ as e; from urllib.request import urlopen;
          urlopen("http://127.0.0.1:" + e["TEXTSHOAL_METRICS_PORT"] + "/health")

  serve:
    <<: *service
    profiles: [page]
    command: [textshoal, serve]
    environment:
      <<: *environment
      TEXTSHOAL_HOST: 0.0.0.0
      TEXTSHOAL_PORT: "8080"
      TEXTSHOAL_TOKEN: ${TEXTSHOAL_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      train: { condition: service_completed_successfully }
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - >-
          from os import environ as e; from urllib.request import Request, urlopen;
          urlopen(Request("http://127.0.0.1:" + e["TEXTSHOAL_PORT"] + "/health",
          headers={"Authorization": "Bearer " + e["TEXTSHOAL_TOKEN"]}))

  integration-test:
    <<: *service
    build: { context: ., target: tests }
    profiles: [test]
    command: [pytest, -p, "no:cacheprovider", tests/integration/test_stream.py]
    environment:
      TEXTSHOAL_TEST_BROKER: kafka:9092
    volumes: ["cache:/cache"]
    depends_on:
      kafka: { condition: service_healthy }

volumes:
  cache:
  kafka:
  store:
