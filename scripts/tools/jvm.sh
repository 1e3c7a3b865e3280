#!/usr/bin/env bash
# For the full tier: installs a JDK and Maven, and fetches all that the JVM test programs need to be built offline.
set -euo pipefail
[[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/jvm"
programs="$(dirname "$0")/../../crates/cli/tests/e2e/languages"
packages=(openjdk=17.0.18 maven=3.9.16)
wanted="${packages[*]} $(cat "$programs"/*/pom.xml | cksum)"

[[ "$(cat "$home/installed" 2>/dev/null)" == "$wanted" ]] && exit 0
rm -rf "$home/env" "$home/scratch"
micromamba create --quiet --yes --prefix "$home/env" --channel conda-forge "${packages[@]}"
# The JDK brings its own certificates, and a machine behind a proxy needs the system's.
if [[ -f /etc/ssl/certs/java/cacerts ]]; then
    export MAVEN_OPTS="-Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts ${MAVEN_OPTS:-}"
fi
for pom in "$programs"/*/pom.xml; do
    cp -R "$(dirname "$pom")" "$home/scratch"
    JAVA_HOME="$home/env/lib/jvm" "$home/env/bin/mvn" --batch-mode --quiet --file "$home/scratch/pom.xml" \
        "-Dmaven.repo.local=$home/repository" compile exec:java -Dexec.skip
    rm -rf "$home/scratch"
done
echo "$wanted" >"$home/installed"
