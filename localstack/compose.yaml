name: sluice

services:
  localstack:
    # The last release that starts without an account's token.
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:4566:4566"
    environment:
      # It has no dashboards, and must skip the stack's.
      CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES: "1"
      DISABLE_EVENTS: "1"
    volumes:
      # It runs each function in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
