"""The MCP server, a facade over the team and provenance tools of `dig_tag.live`."""
