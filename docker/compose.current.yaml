# Runs the current Neo4j in place of 5.26. Its first start upgrades an existing volume irreversibly,
# so back the volume up first. See docs/server.md.
services:
  neo4j:
    build:
      args:
        NEO4J_VERSION: 2026.10.2
    environment:
      # By default this version announces itself on the local network.
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_db_query_default__language: CYPHER_5
