# `docker build --target serve .` builds the image for serving and indexing, with no training libraries.
FROM python:3.12-slim AS serve

WORKDIR /src
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY models models
COPY indexer indexer
COPY plugin plugin
RUN pip install --no-cache-dir . \
    && useradd --create-home serendex \
    && install -d -o serendex /home/serendex/.cache

USER serendex
WORKDIR /home/serendex
ENTRYPOINT ["serendex"]

# The default image also trains, on the CPU, and runs the demo.
FROM serve AS train

USER root
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --torch-backend cpu --constraint /src/constraints.txt '/src[train]'
USER serendex
