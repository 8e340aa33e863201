# docs/install.md describes this. Set GPU_WASTE_AGENT_TOKEN first, in .env or in the environment.
name: gpu-waste

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

services:
  gpu-waste:
    <<: *confined
    build: .
    environment:
      # glibc would keep freed memory apart for each of Node's threads.
      MALLOC_ARENA_MAX: "1"
      REDIS_URL: redis://redis:6379
      GPU_WASTE_AGENT_TOKEN:
      GPU_WASTE_API_TOKEN:
      GPU_WASTE_OPERATOR_TOKEN:
      GPU_WASTE_SMTP_PASSWORD:
      GPU_WASTE_PROMETHEUS_TOKEN:
      GPU_WASTE_WEBHOOK_TOKEN:
      SLACK_BOT_TOKEN:
      SLACK_APP_TOKEN:
      SLURM_JWT:
    volumes:
      - type: bind
        source: ${GPU_WASTE_CONFIG:-./deploy/docker/gpu-waste.yaml}
        target: /etc/gpu-waste/gpu-waste.yaml
        read_only: true
    ports:
      - ${GPU_WASTE_PUBLISH:-127.0.0.1:8080}:8080
    networks: [default, store]
    stop_grace_period: 30s
    depends_on:
      redis: { condition: service_healthy }

  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${GPU_WASTE_REDIS_MEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
    volumes:
      - redis:/data
    # It has no password, so only the service shares its network.
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 2m

  demo:
    <<: *confined
    profiles: [demo]
    build: .
    command: [demo, --url, "http://gpu-waste:8080"]
    environment:
      GPU_WASTE_AGENT_TOKEN:
    # The image's check is of the service.
    healthcheck: { disable: true }
    depends_on:
      gpu-waste: { condition: service_healthy }

  # Needs NVIDIA's container toolkit.
  agent:
    <<: *confined
    profiles: [agent]
    build: { context: ., dockerfile: deploy/agent/Dockerfile }
    command:
      - --server=${GPU_WASTE_URL:-http://gpu-waste:8080}
      - --cluster=${GPU_WASTE_CLUSTER:-default}
      - --sysfs=/host/sys
    environment:
      GPU_WASTE_AGENT_TOKEN:
    # The host's processes, cgroups and name.
    pid: host
    cgroup: host
    uts: host
    volumes:
      - /sys:/host/sys:ro
      - /etc/passwd:/etc/passwd:ro
    deploy:
      resources:
        limits: { memory: 256M }
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu, utility] }

networks:
  store: { internal: true }

volumes:
  redis:
