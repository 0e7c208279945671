FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY rbs_core rbs_core
RUN python -m venv /opt/rbs-core && /opt/rbs-core/bin/pip install --no-cache-dir .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home rbs && install -d -o rbs -g rbs -m 0700 /data /backups
COPY --from=build /opt/rbs-core /opt/rbs-core
# The example project. Mount your own over it.
COPY manifests /manifests

ENV PATH=/opt/rbs-core/bin:$PATH RBS_HOST=0.0.0.0 RBS_PORT=8000 RBS_DATA=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=10s --timeout=10s --start-period=20s \
    CMD ["python", "-c", "import os, urllib.request as web; web.urlopen(f\"http://127.0.0.1:{os.environ['RBS_PORT']}/readyz\")"]
ENTRYPOINT ["rbs-core"]
CMD ["serve", "/manifests"]
