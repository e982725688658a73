# For the fault run: a prebuilt image, and a port for each replica so that the proxy can be bypassed.
services:
  replica1:
    image: &image recency-stand-in-replica
    ports: ["127.0.0.1:${REPLICA1_PORT}:7411"]
  replica2:
    image: *image
    ports: ["127.0.0.1:${REPLICA2_PORT}:7411"]
  replica3:
    image: *image
    ports: ["127.0.0.1:${REPLICA3_PORT}:7411"]
