# Web server, workers, PostgreSQL and Redis on one host. Put POSTGRES_PASSWORD, and any other setting, in .env.
x-tauboard: &tauboard
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://tauboard:${POSTGRES_PASSWORD:?set it in .env}@database/tauboard
    CELERY_BROKER_URL: redis://broker/0
  volumes:
    - tauboard:/var/lib/tauboard
  depends_on:
    database: { condition: service_healthy }
    broker: { condition: service_started }

services:
  web:
    <<: *tauboard
    command: sh -c "tauboard fetch_data && exec tauboard serve --no-worker --host 0.0.0.0"
    ports:
      - 127.0.0.1:8000:8000
  worker:
    <<: *tauboard
    command: tauboard worker
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tauboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host=127.0.0.1 --username=tauboard
      interval: 2s
      retries: 30
  broker:
    image: redis:7
    restart: unless-stopped
    # Nothing in it needs to survive a restart.
    command: redis-server --save ""

volumes:
  tauboard:
  database:
