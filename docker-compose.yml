# Kafka, ClickHouse, a receiver, workers and the console. See docs/install.md.
#
#   echo "CLICKHOUSE_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --wait
name: kubetoll

x-kubetoll: &kubetoll
  build: {context: ., dockerfile: deploy/Dockerfile, target: slim}
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck: &healthcheck {test: [CMD, kubetoll, probe], interval: 5s, timeout: 15s, retries: 6, start_period: 1m}

x-daemon: &daemon
  KUBETOLL_KAFKA: kafka:9092
  KUBETOLL_STATUS_LISTEN: ":9090"

x-store: &store
  KUBETOLL_CLICKHOUSE: clickhouse://kubetoll:${CLICKHOUSE_PASSWORD:?put one of letters and digits in .env}@clickhouse:9000/kubetoll
  KUBETOLL_CONFIG: /etc/kubetoll/kubetoll.yaml

services:
  receiver:
    <<: *kubetoll
    command: [receive]
    environment:
      <<: *daemon
      KUBETOLL_LISTEN: ":8443"
    ports: ["${WEBHOOK_PORT:-8443}:8443"]
    # The certificate, the tokens' hashes and the spool.
    volumes: ["receiver:/var/lib/kubetoll"]
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *kubetoll
    command: [work]
    environment:
      <<: [*daemon, *store]
    deploy: {replicas: "${WORKERS:-2}"}
    # The receiver's volume is for the console's tokens, and for `doctor`.
    volumes: &store-volumes ["${CONFIG_DIR:-./deploy/compose}:/etc/kubetoll:ro", "receiver:/var/lib/kubetoll:ro"]
    depends_on:
      receiver: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  console:
    <<: *kubetoll
    command: [console]
    environment:
      <<: *store
      KUBETOLL_CONSOLE: ":8080"
    healthcheck:
      <<: *healthcheck
      test: [CMD, kubetoll, probe, --live, --status-listen, ":8080"]
    ports: ["127.0.0.1:${CONSOLE_PORT:-8080}:8080"]
    volumes: *store-volumes
    depends_on:
      receiver: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  # Neither Kafka nor ClickHouse publishes a port.
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica, only a sync makes an acknowledged record survive a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 20s
      timeout: 20s
      start_period: 1m

  clickhouse:
    image: clickhouse/clickhouse-server:26.7.5.10
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: kubetoll
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?put one of letters and digits in .env}
    ulimits:
      nofile: {soft: 262144, hard: 262144}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 1m

volumes:
  receiver:
  kafka:
  clickhouse:
