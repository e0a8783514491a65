// Part of a statement: each relationship that the node n owns, as link, and its other end.
CALL (n) {
  MATCH (n)-[link:CONTINUES|SENT|DELIVERED_TO|SENT_TO|READ|WROTE|CLOSED|ABOUT|ATTACHED]->(other)
  WHERE other.dig_key IS NOT NULL
  RETURN link, other
  UNION ALL
  MATCH (n)<-[link:HAS_AGENT|RAN|INPUT_TO|MADE|RETURNED|PRECEDES|INJECTED|PENDING_FOR|HAS_TASK
                   |HAS_VERSION|PERFORMED|CONSUMED_BY|PRODUCED|TOUCHED]-(other)
  WHERE other.dig_key IS NOT NULL
  RETURN link, other
}
