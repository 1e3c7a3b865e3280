#!/usr/bin/env bash
# For the full tier: installs a JDK and Maven, and fetches all that the JVM test programs need to be built offline.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"
only_in_full_tier

jvm="$PURLIN_TEST_TOOLS/jvm"
programs="$(dirname "$0")/../../crates/cli/tests/e2e/languages"

install_jvm() {
    from_conda "$1" "$2" "$3"
    # The JDK brings its own certificates, and a machine behind a proxy needs the system's.
    if [[ -f /etc/ssl/certs/java/cacerts ]]; then
        export MAVEN_OPTS="-Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts ${MAVEN_OPTS:-}"
    fi
    for pom in "$programs"/*/pom.xml; do
        cp -R "$(dirname "$pom")" "$1/scratch"
        JAVA_HOME="$1/lib/jvm" "$1/bin/mvn" --batch-mode --quiet --file "$1/scratch/pom.xml" \
            "-Dmaven.repo.local=$jvm/repository" compile exec:java -Dexec.skip
        rm -rf "$1/scratch"
    done
}

provide jvm/env install_jvm openjdk=17.0.18 maven=3.9.16 "$(cat "$programs"/*/pom.xml | cksum)"
