# The example shop on real servers, for one machine:
#
#   export LASTREADER_TOKEN=$(openssl rand -hex 32)
#   docker compose up --build --wait
#
#   http://127.0.0.1:8780   the dashboard and the API; sign in with that token
#   127.0.0.1:9092          Kafka
#   http://127.0.0.1:8081   the schema registry
#   http://127.0.0.1:8025   Mailpit, a test inbox
name: lastreader

x-health: &health
  interval: 10s
  timeout: 20s
  retries: 6
  start_period: 2m

services:
  lastreader:
    build: .
    command:
      - serve
      - --brokers=kafka:9092
      - --registry=http://registry:8081
      - --listen=0.0.0.0:8780
    environment:
      LASTREADER_DATABASE: postgres://lastreader:${POSTGRES_PASSWORD:-lastreader}@postgres/lastreader
      LASTREADER_ADMIN_TOKEN: &token ${LASTREADER_TOKEN:?make one with `openssl rand -hex 32`}
      # The shop's days are seconds. For real consumers, delete these four: they would make a removal safe too soon.
      LASTREADER_REFRESH: 1s
      LASTREADER_STALE_AFTER: 10s
      LASTREADER_LONGEST_IDLE: 20s
      LASTREADER_EMAIL__GATHER: 5s
      LASTREADER_PUBLIC_URL: http://127.0.0.1:8780
      LASTREADER_EMAIL__URL: smtp://mailpit:1025?tls=none
      LASTREADER_EMAIL__FROM: lastreader <lastreader@example.com>
      LASTREADER_EMAIL__FALLBACK_TEAM: everyone
      LASTREADER_TEAMS__EVERYONE__EMAILS: "[everyone@example.com]"
    ports:
      - 127.0.0.1:8780:8780
    depends_on:
      kafka: { condition: service_healthy }
      postgres: { condition: service_healthy }
      registry: { condition: service_healthy }
      mailpit: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8780/readyz"]
    restart: unless-stopped

  # The producers, consumers and teams. `docker compose logs --follow shop` tells what they do.
  shop:
    build: .
    command: [demo, "--brokers=kafka:9092", "--server=http://lastreader:8780"]
    environment:
      LASTREADER_TOKEN: *token
    depends_on:
      lastreader: { condition: service_healthy }
    restart: on-failure

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      # Clients reconnect to the advertised address, so the host needs a listener of its own.
      KAFKA_LISTENERS: CONTAINERS://:9092,CONTROLLER://127.0.0.1:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:9092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The shop keeps orders for a minute, and the default sweep comes every five.
      KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS: 1000
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    ports:
      - 127.0.0.1:9092:9094
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, "--bootstrap-server=kafka:9092", --list]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: lastreader
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-lastreader}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP, because the image's set-up server answers on the socket too early.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lastreader]
    restart: unless-stopped

  registry:
    image: confluentinc/cp-schema-registry:8.2.0
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:9092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    ports:
      - 127.0.0.1:8081:8081
    depends_on:
      kafka: { condition: service_healthy }
    healthcheck:
      <<: *health
      # The registry listens only once it has loaded its schemas.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8081"]
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.31.1
    environment:
      MP_DISABLE_VERSION_CHECK: "true"
    ports:
      - 127.0.0.1:8025:8025
    healthcheck:
      <<: *health
      test: [CMD, /mailpit, readyz]
    restart: unless-stopped

volumes:
  kafka:
  postgres:
