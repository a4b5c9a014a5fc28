FROM python:3.12-slim

WORKDIR /src
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY models models
COPY indexer indexer
COPY plugin plugin
RUN pip install --no-cache-dir --constraint constraints.txt '.[train]' \
    && useradd --create-home serendex \
    && install -d -o serendex /home/serendex/.cache

USER serendex
WORKDIR /home/serendex
ENTRYPOINT ["serendex"]
