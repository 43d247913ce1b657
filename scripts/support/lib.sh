# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.
# Functions that the scripts share.

support=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/lastreader
# Test servers are short-lived, so a quick start matters more than peak speed.
java_quick=(java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.net.preferIPv4Stack=true)

say() { echo "${0##*/}: $*" >&2; }

die() {
    say "$@"
    exit 2
}

has() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# Installs Debian packages, or says how to.
install_packages() {
    local as_root=()
    has apt-get || die "install your system's equivalent of these Debian packages: $*"
    if ((EUID != 0)); then
        as_root=(sudo)
        { has sudo && { sudo -n true 2>/dev/null || sudo -v; }; } ||
            die "packages are missing. As root, run: apt-get update && apt-get install $*"
    fi
    say "installing $*"
    mkdir -p "$cache"
    local apt=(flock "$cache/apt.lock" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=600)
    "${apt[@]}" update >&2 || say "could not refresh the package lists; trying those on disk"
    "${apt[@]}" install -y --no-install-recommends "$@" >&2 </dev/null || die "could not install: $*"
}

# need PROGRAM[:PACKAGE]... installs the package of each program that is not on PATH.
need() {
    local wanted missing=()
    for wanted; do
        has "${wanted%%:*}" || missing+=("${wanted#*:}")
    done
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# free_ports COUNT [TAKEN]... prints distinct loopback ports that can be bound now. They lie below
# the kernel's range for outgoing connections, so no client takes one while its server restarts.
free_ports() {
    perl -MIO::Socket::INET -e '
        my ($count, @taken) = @ARGV;
        my @held;
        for (1 .. 10_000) {
            my $port = 10_000 + int rand 22_000;
            next if grep { $_ == $port } @taken;
            push @held, IO::Socket::INET->new(LocalAddr => "127.0.0.1:$port", Listen => 1) // ();
            last if @held == $count;
        }
        @held == $count or die "no free port on 127.0.0.1\n";
        print join(" ", map { $_->sockport } @held), "\n";
    ' "$@"
}

# await NAME PID LOG CONDITION... returns once CONDITION holds, and fails if the server ends first.
await() {
    local name=$1 pid=$2 log=$3 deadline=$((SECONDS + 300)) problem
    shift 3
    until "$@" >/dev/null 2>&1; do
        if ! kill -0 "$pid" 2>/dev/null; then
            problem="stopped while starting"
        elif ((SECONDS > deadline)); then
            problem="did not answer within five minutes"
        else
            sleep 0.2
            continue
        fi
        tail -n 40 "$log" >&2
        die "$name $problem; the end of its log is above"
    done
}

# The broker logs this once all its listeners take requests.
kafka_started() { grep -q 'Kafka Server started' "$1"; }

# Makes a signal end the script with the usual status, by way of its EXIT trap.
exit_on_signals() {
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
}
