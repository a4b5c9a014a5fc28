# Elasticsearch 9 and the demo against it: `docker compose up`, then open http://127.0.0.1:8000.
# Security is off, so both ports are published on loopback only.
services:
  elasticsearch:
    image: elasticsearch:9.1.5
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - indices:/usr/share/elasticsearch/data
    healthcheck:
      test: curl -fs 'http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=2s'
      interval: 5s
      retries: 60

  demo:
    build: .
    command: demo --url http://elasticsearch:9200 --host 0.0.0.0
    init: true
    depends_on:
      elasticsearch:
        condition: service_healthy
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - cache:/home/serendex/.cache

volumes:
  indices:
  cache:
