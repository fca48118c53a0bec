name: tasks

services:
  web:
    image: tasks-app
    pull_policy: never
    command: node node_modules/vite/bin/vite.js web --configLoader native
    environment:
      API_URL: http://api:3000
    ports:
      - "5173:5173"
    volumes:
      - ./web:/app/web
    depends_on:
      - api
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:5173/"]
      <<: &patience
        interval: 5m
        timeout: 1m
        start_interval: 3s
        start_period: 10m

  api:
    build: .
    image: tasks-app
    environment:
      DATABASE_URL: postgres://postgres@db/tasks
      REDIS_URL: redis://cache
    ports:
      - "3000:3000"
    depends_on:
      db:
        condition: service_healthy
      cache:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:3000/api/health"]
      <<: *patience

  db:
    image: postgres:17-alpine
    environment:
      POSTGRES_DB: tasks
      # The port is not published, so the example needs no password.
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username postgres
      <<: *patience

  cache:
    image: redis:8-alpine
    healthcheck:
      test: ["CMD", "sh", "-c", "redis-cli ping | grep PONG"]
      <<: *patience

volumes:
  data:
