// Only nodes with a dig_key belong to dig-tag, so other data with these labels is unaffected.
// A run's lock keeps its keys unique, and a plain index writes much faster than a constraint.
CREATE CONSTRAINT dig_tag_Run IF NOT EXISTS FOR (n:Run) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_DigTagStore IF NOT EXISTS FOR (n:DigTagStore) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_DigTagLease IF NOT EXISTS FOR (n:DigTagLease) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_DigTagManifest IF NOT EXISTS FOR (n:DigTagManifest) REQUIRE n.dig_key IS UNIQUE;
CREATE INDEX dig_tag_Call IF NOT EXISTS FOR (n:Call) ON (n.dig_key);
CREATE INDEX dig_tag_Event IF NOT EXISTS FOR (n:Event) ON (n.dig_key);
CREATE INDEX dig_tag_TaskVersion IF NOT EXISTS FOR (n:TaskVersion) ON (n.dig_key);
CREATE INDEX dig_tag_TaskAction IF NOT EXISTS FOR (n:TaskAction) ON (n.dig_key);
CREATE INDEX dig_tag_Evidence IF NOT EXISTS FOR (n:Evidence) ON (n.dig_key);
CREATE INDEX dig_tag_Activation IF NOT EXISTS FOR (n:Activation) ON (n.dig_key);
CREATE INDEX dig_tag_Task IF NOT EXISTS FOR (n:Task) ON (n.dig_key);
CREATE INDEX dig_tag_Resource IF NOT EXISTS FOR (n:Resource) ON (n.dig_key);
CREATE INDEX dig_tag_Agent IF NOT EXISTS FOR (n:Agent) ON (n.dig_key);
CREATE INDEX dig_tag_DigTagSpans IF NOT EXISTS FOR (n:DigTagSpans) ON (n.dig_key);
CREATE CONSTRAINT dig_tag_Library IF NOT EXISTS FOR (n:Library) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_LibraryItem IF NOT EXISTS FOR (n:LibraryItem) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_LibraryVersion IF NOT EXISTS FOR (n:LibraryVersion) REQUIRE n.dig_key IS UNIQUE;
CREATE CONSTRAINT dig_tag_Reflection IF NOT EXISTS FOR (n:Reflection) REQUIRE n.dig_key IS UNIQUE;
