FROM node:20-alpine
COPY . /app
RUN --mount=type=cache,target=/root/.npm <<INSTALL
set -e
cd /app
npm ci --omit=dev --no-audit --no-fund
INSTALL
WORKDIR /app
CMD ["node", "api/server.js"]
