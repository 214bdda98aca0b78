# From the repository's root: docker build -f deploy/Dockerfile -t yardwatch .
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src
RUN pip install uv==0.14.0
# The lock is complete, so nothing is resolved. That also keeps out OpenVINO's telemetry package.
COPY requirements/services.txt requirements/
RUN uv venv --python python3 /opt/yardwatch
RUN uv pip install --python /opt/yardwatch --no-deps --requirement requirements/services.txt
COPY pyproject.toml README.md LICENSE ./
COPY services services
RUN uv pip install --python /opt/yardwatch --no-deps .

FROM base
RUN useradd --uid 10001 --home-dir /data yardwatch && install --directory --owner 10001 /data
COPY --from=build /opt/yardwatch /opt/yardwatch
ENV PATH=/opt/yardwatch/bin:$PATH
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["yardwatch"]
CMD ["--help"]
