FROM python:3.11-slim-bookworm AS service
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock . \
    && useradd --create-home textshoal \
    && install -d -o textshoal /cache /store /kafka
ENV TEXTSHOAL_CACHE=/cache
USER textshoal
CMD ["textshoal", "--help"]

FROM service AS tests
USER root
RUN pip install --no-cache-dir --constraint requirements.lock '.[dev]'
USER textshoal
