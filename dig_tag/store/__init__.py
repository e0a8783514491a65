"""The only package that runs statements in Neo4j."""
