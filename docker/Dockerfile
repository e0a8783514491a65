# From the repository's root: docker build -f docker/Dockerfile -t dig-tag .
# A newer Neo4j upgrades an existing volume irreversibly, so it is opt-in: see compose.current.yaml.
ARG NEO4J_VERSION=5.26

FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/dig-tag && /opt/dig-tag/bin/pip install --no-cache-dir /source

FROM build AS browser
RUN /opt/dig-tag/bin/dig-tag browser --plugin /dig-tag-browser.jar

# Neo4j, with dig-tag's style, tour and favourites in its Browser.
FROM neo4j:${NEO4J_VERSION}-community AS neo4j
COPY --from=browser /dig-tag-browser.jar /var/lib/neo4j/plugins/

FROM python:3.15-slim
COPY --from=build /opt/dig-tag /opt/dig-tag
ENV PATH=/opt/dig-tag/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 1000 dig-tag
USER 1000
WORKDIR /home/dig-tag
EXPOSE 4318
ENTRYPOINT ["dig-tag"]
CMD ["serve", "--host", "0.0.0.0"]
