# Build from the repository's root: docker build --file deploy/Dockerfile .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/gpu-planner \
 && /opt/gpu-planner/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.11-slim
COPY --from=build /opt/gpu-planner /opt/gpu-planner
RUN useradd --uid 10001 --create-home --home-dir /data planner
ENV PATH=/opt/gpu-planner/bin:$PATH PLANNER_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["gpu-planner", "serve", "--host", "0.0.0.0"]
