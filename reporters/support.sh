# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.
# What the reporters' scripts share.

reporters=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/support/lib.sh
source "$reporters/../scripts/support/lib.sh"

languages=(go java python rust)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$reporters/../target}
export PYTHONPATH=$reporters/python/src
go_programs=$CARGO_TARGET_DIR/reporters-go
venv=$cache/reporters-python-$({ python3 -VV || true; cat "$reporters/python/requirements-dev.txt"; } | sha256sum | cut -c1-12)

# Narrows `languages` to the arguments, if there are any.
choose_languages() {
    local name
    for name; do
        [[ $name == -h || $name == --help ]] && usage && exit
        [[ " ${languages[*]} " == *" $name "* ]] || die "unknown language '$name'; choose from: ${languages[*]}"
    done
    (($# == 0)) || languages=("$@")
}

maven() {
    need javac:default-jdk-headless mvn:maven
    MAVEN_OPTS="-XX:+UseSerialGC -XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" \
        mvn -q -B -f "$reporters/java/pom.xml" "-Dmaven.repo.local=$cache/maven/reporters" "$@"
}

java_classpath() {
    local target=$reporters/java/target
    echo "$target/classes:$target/test-classes:$(<"$target/classpath")"
}

build_go() {
    need go:golang-go
    go build -C "$reporters/go/examples" -o "$go_programs/" ./...
}

build_java() { maven test-compile dependency:build-classpath; }

build_python() (
    [[ -e $venv/.complete ]] && exit
    mkdir -p "$cache"
    exec 9>"$cache/reporters-python.lock"
    flock 9
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv "$venv"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --cache-dir "$cache/pip" \
        -r "$reporters/python/requirements-dev.txt"
    touch "$venv/.complete"
)

build_rust() { cargo build --locked --manifest-path "$reporters/rust/Cargo.toml" --examples "$@"; }
