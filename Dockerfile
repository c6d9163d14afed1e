# Linux for the rules that trace a store, on a Mac or Windows. docs/install.md says how to use it.
FROM node:24-bookworm-slim AS base
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv postgresql redis-server \
    && rm -rf /var/lib/apt/lists/*

FROM rust:1.95-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv npm
COPY . /source
RUN /source/.ci/dist /dist

FROM base
COPY --from=build /dist /dist
RUN python3 -m venv /venv && /venv/bin/pip install --no-index /dist/*.whl
ENV PATH=/venv/bin:$PATH
WORKDIR /store
CMD ["bash"]
