# A cluster on one machine:
#
#   printf 'RBS_SECRET=%s\nRBS_ADMIN_TOKEN=%s\n' "$(openssl rand -hex 32)" "$(openssl rand -hex 32)" >> .env
#   docker compose up --build --wait
#
# After a change to manifests/: docker compose exec core sh -c 'kill -HUP 1'
# For TLS, put docs/operations/nginx.conf in front of it, on this machine. docs/operations/proxy.md explains both.
name: rbs-core

services:
  core:
    build: .
    init: true
    restart: unless-stopped
    # A shutdown takes up to 70 s.
    stop_grace_period: 80s
    # For the RBS_PARAM_* values of your templates.
    env_file:
      - path: .env
        required: false
    environment:
      RBS_SECRET: ${RBS_SECRET:?make one with openssl rand -hex 32}
      RBS_ADMIN_TOKEN: ${RBS_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      RBS_MONGO_URL: mongodb://mongo:27017/rbs?replicaSet=rs0
      RBS_REDIS_URL: redis://redis:6379
      # The volume below, or else s3://bucket/prefix, with the AWS_* variables in .env.
      RBS_FILES_URL: ${RBS_FILES_URL:-file:///data/files}
      # Daily, and the last 7 stay. The volume below is lost with this machine, so prefer s3://bucket/prefix.
      # RBS_BACKUP_CRON and RBS_BACKUP_KEEP go in .env. docs/operations/backup.md says how to restore.
      RBS_BACKUP_URL: ${RBS_BACKUP_URL:-file:///backups}
      RBS_WORKERS: ${RBS_WORKERS:-2}
      # For the mail of accounts, as in smtps://user:password@smtp.example.com. docs/operations/mail.md explains it.
      RBS_SMTP_URL: ${RBS_SMTP_URL:-}
      # Where browsers reach core, and so where identity providers send them back to.
      RBS_PUBLIC_URL: ${RBS_PUBLIC_URL:-http://127.0.0.1:8000}
      RBS_HOST: 0.0.0.0
      RBS_PORT: "8000"
      # What this machine sends to the published port comes from the network's gateway. No container is trusted.
      RBS_TRUSTED_PROXY: ${CORE_GATEWAY:-10.213.87.1}${RBS_TRUSTED_PROXY:+,$RBS_TRUSTED_PROXY}
    ports:
      # Loopback, for a proxy that adds TLS. If you open it to other machines, take the gateway out of
      # RBS_TRUSTED_PROXY: Docker passes some of their calls on from that address too.
      - 127.0.0.1:8000:8000
    volumes:
      - ./manifests:/manifests:ro
      # A new volume takes the owner of the image's /data, so core may write to it.
      - files:/data
      - backups:/backups
    networks: [default, databases]
    depends_on:
      mongo: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 20s

  mongo:
    image: mongo:8.0
    command: [mongod, --replSet, rs0, --bind_ip_all, --quiet]
    restart: unless-stopped
    stop_grace_period: 40s
    volumes:
      - mongo:/data/db
    networks: [databases]
    healthcheck:
      # The first check also forms the replica set.
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - |
          try { rs.status() } catch { rs.initiate({_id: "rs0", members: [{_id: 0, host: "mongo:27017"}]}) }
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 10s
      timeout: 10s
      start_period: 60s

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    volumes:
      - redis:/data
    networks: [databases]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      timeout: 3s

networks:
  default:
    ipam:
      config:
        # If these addresses are taken, set both variables in .env.
        - subnet: ${CORE_SUBNET:-10.213.87.0/24}
          gateway: ${CORE_GATEWAY:-10.213.87.1}
  # The databases have no passwords: only core can reach them.
  databases:
    internal: true

volumes:
  backups:
  files:
  mongo:
  redis:
