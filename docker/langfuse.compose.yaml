# An optional Langfuse on this machine, to receive Junior's traces. Only its web port is published, on loopback.
#
#   LANGFUSE_SECRET=$(openssl rand -hex 32) docker compose -f langfuse.compose.yaml up -d
#
# Keep the secret: the stored data needs the same one at every start. Then open http://localhost:3000, create a
# project, and give Junior its keys and the address http://localhost:3000/api/public/otel/v1/traces.
name: junior-langfuse

x-secret: &secret ${LANGFUSE_SECRET:?set it to 64 hexadecimal digits}

x-settings: &settings
  TELEMETRY_ENABLED: "false"
  NEXTAUTH_URL: http://localhost:${PORT:-3000}
  NEXTAUTH_SECRET: *secret
  SALT: *secret
  ENCRYPTION_KEY: *secret
  DATABASE_URL: postgresql://langfuse:${LANGFUSE_SECRET:-}@postgres/langfuse
  REDIS_CONNECTION_STRING: redis://redis:6379
  CLICKHOUSE_URL: http://clickhouse:8123
  CLICKHOUSE_MIGRATION_URL: clickhouse://clickhouse:9000
  CLICKHOUSE_USER: langfuse
  CLICKHOUSE_PASSWORD: *secret
  CLICKHOUSE_CLUSTER_ENABLED: "false"
  LANGFUSE_S3_EVENT_UPLOAD_ENDPOINT: http://objects:9000
  LANGFUSE_S3_EVENT_UPLOAD_BUCKET: events
  LANGFUSE_S3_EVENT_UPLOAD_REGION: auto
  LANGFUSE_S3_EVENT_UPLOAD_FORCE_PATH_STYLE: "true"
  LANGFUSE_S3_EVENT_UPLOAD_ACCESS_KEY_ID: langfuse
  LANGFUSE_S3_EVENT_UPLOAD_SECRET_ACCESS_KEY: *secret

x-langfuse: &langfuse
  environment: *settings
  depends_on: [postgres, clickhouse, redis, objects]
  # It exits while its stores are still starting.
  restart: on-failure
  networks: [default, stores]

services:
  web:
    <<: *langfuse
    image: langfuse/langfuse:3
    environment:
      <<: *settings
      # The server would otherwise listen on only one of its two networks.
      HOSTNAME: 0.0.0.0
    ports:
      - 127.0.0.1:${PORT:-3000}:3000

  worker:
    <<: *langfuse
    image: langfuse/langfuse-worker:3

  postgres:
    image: postgres:17
    environment: { POSTGRES_USER: langfuse, POSTGRES_PASSWORD: *secret }
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [stores]

  clickhouse:
    image: clickhouse/clickhouse-server:25.8
    environment: { CLICKHOUSE_USER: langfuse, CLICKHOUSE_PASSWORD: *secret }
    volumes: [clickhouse:/var/lib/clickhouse]
    networks: [stores]

  redis:
    image: redis:7
    command: --maxmemory-policy noeviction
    networks: [stores]

  objects:
    image: cgr.dev/chainguard/minio
    # A folder at the top of its data is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/events && exec minio server /data]
    environment: { MINIO_ROOT_USER: langfuse, MINIO_ROOT_PASSWORD: *secret }
    volumes: [objects:/data]
    networks: [stores]

networks:
  stores: { internal: true }

volumes:
  postgres:
  clickhouse:
  objects:
