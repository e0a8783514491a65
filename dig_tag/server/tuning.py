"""The managed server's JVM flags and Neo4j settings. A home's neo4j.conf overrides them."""

import sys

# Neo4j's libraries use JDK internals and native code.
JVM_ACCESS_FLAGS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
)

JVM_FLAGS = (
    # On few cores the serial collector is fastest, and the optimizing compiler saves more time
    # than it uses only with these limits.
    "-XX:+UseSerialGC",
    "-XX:MaxInlineLevel=5",
    "-XX:FreqInlineSize=100",
    "-XX:InlineSmallCode=700",
    "-XX:LoopOptsCount=5",
    "-XX:LoopUnrollLimit=0",
    "-XX:-DoEscapeAnalysis",
    # The heap stays small until a large transaction needs more: up to 8 GB, or half the memory.
    "-Xms448m",
    "-Xmn320m",
    "-XX:ErgoHeapSizeLimit=8g",
    "-XX:MaxRAMPercentage=50",
    "-XX:MinHeapFreeRatio=20",
    "-XX:MaxHeapFreeRatio=40",
    "-XX:-ShrinkHeapInSteps",
    # Huge pages make writes about 5% faster. The flag exists only on Linux.
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
    # A faster start: no full collections while classes load, and no monitoring.
    "-XX:MetaspaceSize=256m",
    "-XX:-UsePerfData",
    "-Dlog4j2.disable.jmx=true",
    # The next command restarts a server that has exited, but not one that is out of memory.
    "-XX:+ExitOnOutOfMemoryError",
    *JVM_ACCESS_FLAGS,
)

# By default Neo4j announces itself on the local network. Every Neo4j process gets these settings.
NO_BROADCAST_SETTINGS = {
    "dbms.fleet_manager.enabled": "false",
    "server.fleet_discovery.enabled": "false",
}

DEFAULT_SETTINGS = NO_BROADCAST_SETTINGS | {
    # Queries written for Neo4j 5 keep their meaning. The prefix `CYPHER 25` selects the newer one.
    "db.query.default_language": "CYPHER_5",
    # The operating system's file cache serves what does not fit.
    "server.memory.pagecache.size": "128m",
    # Disk: by default the transaction log is as large as the store.
    "db.store.files.preallocate": "false",
    "db.tx_log.rotation.retention_policy": "keep_none",
    # The log stays preallocated, or a full disk could truncate an entry and prevent recovery.
    "db.tx_log.rotation.size": "16m",
    # A checkpoint frees the log, and bounds the recovery time after a kill.
    "db.checkpoint": "volume",
    "db.checkpoint.interval.volume": "64m",
    # Otherwise a statement is planned again for each size of its parameters.
    "internal.cypher.use_parameter_size": "false",
    # Privacy
    "dbms.security.auth_enabled": "true",
    "dbms.usage_report.enabled": "false",
    "client.allow_telemetry": "false",
    "server.bolt.telemetry.enabled": "false",
    "server.http.x_forward.enabled": "false",
    # Otherwise even a read-only LOAD CSV returns any local file.
    "dbms.security.allow_csv_import_from_file_urls": "false",
    # Lower latency of a start, of transaction timeouts and of a stop
    "internal.dbms.dump_diagnostics": "false",
    "db.transaction.monitor.check.interval": "200ms",
    "internal.dbms.bolt.netty_server_shutdown_quiet_period_duration": "0s",
}
