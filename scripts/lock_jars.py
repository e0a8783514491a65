"""Write dig_tag/server/jars.tsv, the lock file of the managed Neo4j. Requires Maven.

python scripts/lock_jars.py 2026.10.2 5.24.0
"""

import argparse
import hashlib
import subprocess
import tempfile
from pathlib import Path

LOCK_FILE = Path(__file__).parent.parent / "dig_tag" / "server" / "jars.tsv"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
POM_TEMPLATE = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dig-tag</groupId><artifactId>lock</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{neo4j_version}</version>
      <exclusions>
        <!-- Only the bulk importer's Parquet input uses it. -->
        <exclusion>
          <groupId>blue.strategic.parquet</groupId><artifactId>parquet-floor</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.neo4j.client</groupId><artifactId>neo4j-browser</artifactId>
      <version>{browser_version}</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
"""


def resolve_jars(neo4j_version: str, browser_version: str, project_directory: Path) -> Path:
    """Copy every runtime jar into a directory with a Maven repository's layout, and return it."""
    repository = project_directory / "jars"
    pom = POM_TEMPLATE.format(neo4j_version=neo4j_version, browser_version=browser_version)
    (project_directory / "pom.xml").write_text(pom, encoding="utf-8")
    command = ["mvn", "--batch-mode", "--quiet", "--strict-checksums", COPY_DEPENDENCIES]
    command += ["-DincludeScope=runtime", "-Dmdep.useRepositoryLayout"]
    subprocess.run([*command, f"-DoutputDirectory={repository}"], cwd=project_directory, check=True)
    return repository


def format_lock_row(jar: Path, repository: Path) -> str:
    content = jar.read_bytes()
    path = jar.relative_to(repository).as_posix()
    return f"{path}\t{len(content)}\t{hashlib.sha256(content).hexdigest()}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("neo4j", help="version of org.neo4j:neo4j")
    parser.add_argument("browser", help="version of org.neo4j.client:neo4j-browser")
    versions = parser.parse_args()
    with tempfile.TemporaryDirectory() as project_directory:
        repository = resolve_jars(versions.neo4j, versions.browser, Path(project_directory))
        rows = sorted(format_lock_row(jar, repository) for jar in repository.rglob("*.jar"))
    LOCK_FILE.write_text("".join(rows), encoding="utf-8", newline="\n")
    print(f"Locked {len(rows)} jars in {LOCK_FILE}")


if __name__ == "__main__":
    main()
