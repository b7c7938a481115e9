# LocalStack for the integration tests, in Docker:
#   docker compose up -d --wait && LOCALSTACK_ENDPOINT=http://127.0.0.1:4566 npm run test:integration
services:
  localstack:
    # The last image that runs without an account token.
    image: localstack/localstack:4.14.0
    ports:
      - 127.0.0.1:4566:4566
    environment:
      DISABLE_EVENTS: "1"
      LAMBDA_IGNORE_ARCHITECTURE: "1"
      LAMBDA_LIMITS_CONCURRENT_EXECUTIONS: "10"
      LAMBDA_RETRY_BASE_DELAY: "1"
    volumes:
      # Each Lambda function runs in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
