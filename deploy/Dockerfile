# One image for the command, the scheduler and the workers. Build it from the root of the checkout:
#     docker build -f deploy/Dockerfile -t dcopula .
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /opt/dcopula/
COPY src /opt/dcopula/src
RUN pip install --no-cache-dir "/opt/dcopula[cloud]" \
    && useradd --create-home --uid 1000 dcopula

# Any user can write here, so the compiled kernels are cached under `docker run --user` too.
ENV NUMBA_CACHE_DIR=/tmp/numba
RUN dcopula compile && chmod -R a+rwX /tmp/numba
USER 1000:1000
WORKDIR /data
CMD ["dcopula", "--help"]
