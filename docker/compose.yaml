# Neo4j and dig-tag's OTLP receiver. See docs/server.md.
name: dig-tag

services:
  neo4j:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: neo4j
    restart: unless-stopped
    stop_grace_period: 1m
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - data:/data
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?choose a password of 8 or more characters, with no slash}
      NEO4J_server_default__advertised__address: 127.0.0.1
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 512m
      NEO4J_db_tx__log_rotation_size: 16m
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_db_transaction_monitor_check_interval: 200ms
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_browser_remote__content__hostname__whitelist: 127.0.0.1
      NEO4J_browser_post__connect__cmd: play http://127.0.0.1:7474/browser/dig-tag/tour.html
      # Without this policy Browser loads third-party scripts, even with telemetry off.
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline';
        base-uri 'none'; object-src 'none'; frame-ancestors 'none';
        connect-src 'self' http://127.0.0.1:7474 ws://127.0.0.1:7687 ws://localhost:7687
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:7474"]
      interval: 5s
      start_period: 2m

  dig-tag:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    restart: unless-stopped
    init: true
    # dig-tag refuses a NEO4J_URI without a store until `db init` has run. It is idempotent.
    entrypoint: [sh, -c, 'dig-tag db init >&2 && exec dig-tag "$$@"', sh]
    command: [serve, --host, 0.0.0.0]
    depends_on:
      neo4j:
        condition: service_healthy
    ports:
      - 127.0.0.1:4318:4318
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?choose a password of 8 or more characters, with no slash}
      DIG_TAG_TOKEN: ${DIG_TAG_TOKEN:?choose the bearer token that senders must present}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:4318/health")
      interval: 10s
      start_period: 30s

volumes:
  data:
